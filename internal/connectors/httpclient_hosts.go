package connectors

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/polyp-run/polyp/core"
)

var (
	defaultPorts = map[string]string{"http": "80", "https": "443"}
	hostPattern  = regexp.MustCompile(`^((?:\*\.)?[\w-][\w.-]*|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?$`)
)

func (h *httpClient) checkHosts() error {
	var errs []error
	for i, host := range h.AllowedHosts {
		if !hostPattern.MatchString(host) {
			errs = append(errs, core.Invalid(fmt.Sprintf("allowedHosts[%d]", i), "block_msg_httpclient_host", fmt.Sprintf("%q", host)))
		}
	}
	return errors.Join(errs...)
}

// allows reports whether a URL leads to one of the allowed hosts.
func (h *httpClient) allows(u *url.URL) bool {
	name := strings.ToLower(u.Hostname())
	return defaultPorts[u.Scheme] != "" && slices.ContainsFunc(h.AllowedHosts, func(allowed string) bool {
		parts := hostPattern.FindStringSubmatch(strings.ToLower(allowed))
		if parts == nil || cmp.Or(parts[2], defaultPorts[u.Scheme]) != portOf(u) {
			return false
		}
		if domain, anyBelow := strings.CutPrefix(parts[1], "*"); anyBelow {
			// An IPv6 address can end in any text, as its zone.
			return strings.HasSuffix(name, domain) && !strings.Contains(name, ":")
		}
		return name == strings.Trim(parts[1], "[]")
	})
}

func portOf(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

// sameServer lets a server redirect to itself, also from its http port to its https port.
func sameServer(a, b *url.URL) bool {
	return strings.EqualFold(a.Hostname(), b.Hostname()) && (portOf(a) == portOf(b) || a.Port()+b.Port() == "")
}

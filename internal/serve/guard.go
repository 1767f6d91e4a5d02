package serve

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard keeps other web sites out. The server has no log-in, and it writes a file.
func guard(listensOn string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case !isOwnHost(listensOn, (&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "polyp serve does not answer to this host name; use the address that it printed", http.StatusForbidden)
		case isForeign(r):
			http.Error(w, "polyp serve refuses requests from other origins", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOwnHost refuses a name that a stranger's DNS could point at this machine. The
// port does not count, since a tunnel may change it.
func isOwnHost(listensOn, host string) bool {
	if strings.EqualFold(host, "localhost") || strings.EqualFold(host, listensOn) {
		return true
	}
	address, err := netip.ParseAddr(host)
	own, _ := netip.ParseAddr(listensOn)
	return err == nil && (address.IsLoopback() || own.IsUnspecified())
}

// isForeign reports whether a browser says that another site made the request.
// Following a link to the page itself is allowed.
func isForeign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		return !strings.EqualFold(origin, "http://"+r.Host)
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.URL.Path != "/"
}

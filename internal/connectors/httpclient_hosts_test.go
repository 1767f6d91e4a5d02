package connectors

import (
	"net/url"
	"testing"
)

// No request is made: this only compares names.
func TestAllowedHostsMatchWholeNamesAndPorts(t *testing.T) {
	h := httpClient{AllowedHosts: []string{"API.example.com", "*.shop.example", "db.example:8443", "[::1]:81"}}
	for text, want := range map[string]bool{
		"https://api.EXAMPLE.com/x": true, "http://api.example.com:80": true, "https://a.b.shop.example": true,
		"https://db.example:8443": true, "http://[::1]:81": true,

		"https://api.example.com:8443": false, "https://db.example": false, "https://shop.example": false,
		"https://myshop.example": false, "https://api.example.com.other.example": false,
		"https://api.example.com@other.example": false, "http://[::1%25.shop.example]": false, "//api.example.com": false,
	} {
		if u, err := url.Parse(text); err != nil || h.allows(u) != want {
			t.Errorf("%s: want %t (%v)", text, want, err)
		}
	}
}

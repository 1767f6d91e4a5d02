package connectors

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/polyp-run/polyp/core"
)

// certificates are PEM text rather than files, so that they can be secret
// parameters and reach a function.
type certificates struct {
	CA   string `param:"caCert" label:"CA certificate" default:"" semantic:"multiline" tunable:"true" doc:"The authorities to trust, as PEM text, in place of the system's."`
	Cert string `param:"clientCert" label:"Client certificate" default:"" semantic:"multiline" tunable:"true" doc:"A certificate to show to the server, as PEM text."`
	Key  string `param:"clientKey" label:"Client key" default:"" semantic:"secret" tunable:"true" doc:"That certificate's private key, as PEM text."`
}

var certificateParams = certificates{CA: "caCert", Cert: "clientCert", Key: "clientKey"}

func (c certificates) given() bool { return c != certificates{} }

// config always verifies the server. Params names the three, for an error.
func (c certificates) config(params certificates) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CA != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(c.CA)) {
			return config, core.Invalid(params.CA, "block_msg_connector_authority", params.CA)
		}
	}
	if c.Cert != "" || c.Key != "" {
		pair, err := tls.X509KeyPair([]byte(c.Cert), []byte(c.Key))
		if err != nil {
			// Blaming the key keeps this quiet while a secret key has no value yet.
			return config, core.Invalid(params.Key, "block_msg_connector_keyPair")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

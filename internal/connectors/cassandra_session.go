package connectors

import (
	"context"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
)

func (c *cassandra) cluster(keyspace string) *gocql.ClusterConfig {
	cluster := gocql.NewCluster(c.Seeds...)
	cluster.Port, cluster.Keyspace, cluster.Consistency = c.Port, keyspace, gocql.ParseConsistency(c.Consistency)
	cluster.Timeout, cluster.ConnectTimeout = c.RequestTimeout, c.RequestTimeout
	// Every server since Cassandra 2.2 speaks version 4, so no round trip is spent on asking.
	cluster.ProtoVersion = 4
	// A worker runs one statement at a time, and reads no page that maxReply may refuse.
	cluster.NumConns, cluster.WriteCoalesceWaitTime, cluster.PageSize, cluster.NextPagePrefetch = 1, 0, 500, 0
	cluster.Metadata.CacheMode = gocql.Disabled
	// A cached statement would otherwise keep its columns after ALTER TABLE.
	cluster.DisableSkipMetadata = true
	cluster.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	cluster.Logger = gocql.NewLogger(gocql.LogLevelNone)
	if c.User != "" {
		cluster.Authenticator = gocql.PasswordAuthenticator{Username: c.User, Password: c.Password}
	}
	if c.TLS || c.given() {
		config, _ := c.config(certificateParams)
		cluster.SslOpts = &gocql.SslOptions{Config: config, EnableHostVerification: true}
	}
	return cluster
}

// open makes sure of a session on the keyspace. The driver takes no context for
// connecting, so an attempt that is given up closes its own session.
func (c *cassandra) open(ctx context.Context, keyspace string) error {
	if c.session != nil && c.sessionKeyspace == keyspace {
		return nil
	}
	_ = c.Close()
	type outcome struct {
		session *gocql.Session
		err     error
	}
	opened, cluster := make(chan outcome), c.cluster(keyspace)
	go func() {
		session, err := cluster.CreateSession()
		select {
		case opened <- outcome{session, err}:
		case <-ctx.Done():
			if err == nil {
				session.Close()
			}
		}
	}()
	select {
	case o := <-opened:
		c.session, c.sessionKeyspace = o.session, keyspace
		return o.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *cassandra) Close() error {
	if c.session != nil {
		c.session.Close()
		c.session = nil
	}
	return nil
}

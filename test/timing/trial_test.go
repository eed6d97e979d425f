//go:build integration

package timing

import (
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// load makes a plan's requests.
type load func() ([]sample, error)

type client struct {
	name string
	// prepare starts the client's processes, so that a scrape can see them before the load.
	prepare func(t *testing.T, tr *trial, p plan) load
}

// trial is one way of calling a server.
type trial struct {
	client client
	// tls is "", "1.2" or "1.3".
	tls string
	// kept is whether a connection serves more than one request.
	kept, ipv6, unix, scram bool

	certificate testbed.Certificate
	// host is a loopback address that no other trial has.
	host string
	// address is where the client connects, and listener the label of the socket that is timed.
	address, listener string
}

func (tr *trial) place(index int, certificate testbed.Certificate) {
	tr.certificate, tr.host = certificate, fmt.Sprintf("127.0.0.%d", index+2)
	if tr.ipv6 {
		tr.host = "::1"
	}
	tr.usePort("8000")
}

func (tr *trial) usePort(port string) {
	tr.address = net.JoinHostPort(tr.host, port)
	tr.listener = tr.address
}

func (tr *trial) port() string {
	_, port, _ := net.SplitHostPort(tr.address)
	return port
}

func (tr *trial) url() string {
	if tr.tls != "" {
		return "https://" + tr.address
	}
	return "http://" + tr.address
}

// tlsConfig is nil without TLS.
func (tr *trial) tlsConfig(t *testing.T) *tls.Config {
	t.Helper()
	if tr.tls == "" {
		return nil
	}
	version := map[string]uint16{"1.2": tls.VersionTLS12, "1.3": tls.VersionTLS13}[tr.tls]
	return &tls.Config{RootCAs: tr.certificate.Config(t).RootCAs, ServerName: tr.host, MinVersion: version, MaxVersion: version}
}

func (tr *trial) connections() string {
	if tr.kept {
		return "kept"
	}
	return "one-shot"
}

func (tr *trial) String() string {
	words := []string{tr.client.name, tr.connections()}
	for _, trait := range []struct {
		has  bool
		name string
	}{{tr.tls != "", "tls" + tr.tls}, {tr.scram, "scram"}, {tr.ipv6, "ipv6"}, {tr.unix, "unix"}} {
		if trait.has {
			words = append(words, trait.name)
		}
	}
	return strings.Join(words, " ")
}

// session is a client's connection, after any handshake and login.
type session struct {
	// ask makes one request, and waits for the answer.
	ask    func(delay time.Duration) error
	hangUp func() error
}

// sessionLoad opens a session for each lane or for each request, and times the asking.
func (tr *trial) sessionLoad(p plan, open func(lane int) (session, error)) load {
	caller := func(lane int, delays []time.Duration) (measured []sample, err error) {
		var s session
		for i, delay := range delays {
			began := time.Now()
			if i == 0 || !tr.kept {
				if s, err = open(lane); err != nil {
					return nil, fmt.Errorf("%v: %w", tr, err)
				}
			}
			start := time.Now()
			err = s.ask(delay)
			measured = append(measured, sample{start.Sub(began), time.Since(start)})
			if err == nil && (i == len(delays)-1 || !tr.kept) {
				err = s.hangUp()
			}
			if err != nil {
				return nil, fmt.Errorf("%v: %w", tr, err)
			}
		}
		return measured, nil
	}
	return func() ([]sample, error) { return p.run(caller) }
}

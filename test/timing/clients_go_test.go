//go:build integration

package timing

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// dial connects to "host:port" or "unix:/path", and shakes hands if there is a config.
func dial(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
	if config != nil {
		return (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// streamLoad speaks a protocol, one exchange at a time, on connections to the trial's address.
func streamLoad(t *testing.T, tr *trial, p plan, exchange func(io.Writer, *bufio.Reader, time.Duration) error) load {
	config := tr.tlsConfig(t)
	return tr.sessionLoad(p, func(int) (session, error) {
		conn, err := dial(t.Context(), tr.address, config)
		if err != nil {
			return session{}, err
		}
		answers := bufio.NewReader(conn)
		return session{
			ask: func(delay time.Duration) error { return exchange(conn, answers, delay) },
			hangUp: func() error {
				_ = conn.Close() // TLS cannot say goodbye to a server that has left
				return nil
			},
		}, nil
	})
}

func goHTTPClient(t *testing.T, tr *trial, p plan) load {
	return streamLoad(t, tr, p, func(conn io.Writer, answers *bufio.Reader, delay time.Duration) error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, tr.url()+delayPath(delay), nil)
		if err != nil {
			return err
		}
		request.Close = !tr.kept
		if err := request.Write(conn); err != nil {
			return err
		}
		return readAnswer(answers)
	})
}

func readAnswer(answers *bufio.Reader) error {
	response, err := http.ReadResponse(answers, nil)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return errors.Join(err, response.Body.Close()) // which reads it to its end
}

func goRedisClient(t *testing.T, tr *trial, p plan) load {
	return streamLoad(t, tr, p, func(conn io.Writer, answers *bufio.Reader, delay time.Duration) error {
		timeout := fmt.Sprint(delay.Seconds())
		if _, err := fmt.Fprintf(conn, "*3\r\n$5\r\nBLPOP\r\n$5\r\nempty\r\n$%d\r\n%s\r\n", len(timeout), timeout); err != nil {
			return err
		}
		answer, err := answers.ReadString('\n')
		if err == nil && answer != "*-1\r\n" {
			err = fmt.Errorf("BLPOP answered %q", answer)
		}
		return err
	})
}

func fastCGIClient(t *testing.T, tr *trial, p plan) load {
	const begin, end, params, stdin = 1, 3, 4, 5
	record := func(kind byte, content []byte) []byte {
		return append([]byte{1, kind, 0, 1, byte(len(content) >> 8), byte(len(content)), 0, 0}, content...)
	}
	param := func(name, value string) []byte {
		return append([]byte{byte(len(name)), byte(len(value))}, name+value...)
	}
	responder := []byte{0, 1, 0, 0, 0, 0, 0, 0}
	if tr.kept {
		responder[2] = 1
	}
	return streamLoad(t, tr, p, func(conn io.Writer, answers *bufio.Reader, delay time.Duration) error {
		values := slices.Concat(param("REQUEST_METHOD", "GET"), param("SCRIPT_FILENAME", fixture("app.php")), param("REQUEST_URI", delayPath(delay)))
		_, err := conn.Write(slices.Concat(record(begin, responder), record(params, values), record(params, nil), record(stdin, nil)))
		for header := make([]byte, 8); err == nil && header[1] != end; {
			if _, err = io.ReadFull(answers, header); err == nil {
				_, err = answers.Discard(int(binary.BigEndian.Uint16(header[4:])) + int(header[6]))
			}
		}
		return err
	})
}

func postgresLogin(tr *trial) string {
	user, mode := "postgres", "disable"
	if tr.scram {
		user = "app"
	}
	if tr.tls != "" {
		mode = "require"
	}
	return fmt.Sprintf("host=%s port=%s dbname=postgres user=%s password=secret sslmode=%s", tr.host, tr.port(), user, mode)
}

// pgxClient uses the extended protocol, with one round trip for each query.
func pgxClient(t *testing.T, tr *trial, p plan) load {
	config, err := pgconn.ParseConfig(postgresLogin(tr))
	must(t, err)
	config.TLSConfig = tr.tlsConfig(t)
	return tr.sessionLoad(p, func(int) (session, error) {
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		return session{
			ask: func(delay time.Duration) error {
				return conn.ExecParams(t.Context(), "SELECT pg_sleep($1)", [][]byte{fmt.Append(nil, delay.Seconds())}, nil, nil, nil).Read().Err
			},
			hangUp: func() error { return conn.Close(t.Context()) },
		}, err
	})
}

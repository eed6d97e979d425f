//go:build integration

package timing

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"golang.org/x/net/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// Where the two ends do not take turns, a listener's times are withheld and flagged, or else right.
func TestNoFalseLatency(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func(t *testing.T) {
		w, certificate := startWatcher(t), testbed.NewCertificate(t, "ec")
		one, many := newPlan(1, 14), newPlan(lanes, 14)
		subtests := map[string]func(*testing.T){}
		for name, play := range map[string]func(*scene) []sample{
			"gRPC one caller":            func(s *scene) []sample { return callGRPC(s, nil, one) },
			"gRPC many callers":          func(s *scene) []sample { return callGRPC(s, nil, many) },
			"gRPC TLS one caller":        func(s *scene) []sample { return callGRPC(s, &certificate, one) },
			"gRPC TLS many callers":      func(s *scene) []sample { return callGRPC(s, &certificate, many) },
			"HTTP2 TLS one caller":       func(s *scene) []sample { return callHTTP2(s, certificate, one) },
			"HTTP2 TLS many callers":     func(s *scene) []sample { return callHTTP2(s, certificate, many) },
			"pipelining at once":         func(s *scene) []sample { return pipeline(s, 0) },
			"pipelining one by one":      func(s *scene) []sample { return pipeline(s, scaled(50*time.Millisecond)) },
			"WebSocket pushes":           func(s *scene) []sample { return receivePushes(s, false) },
			"WebSocket pushes and talks": func(s *scene) []sample { return receivePushes(s, true) },
			"you are queued":             answerEarly,
		} {
			subtests[name] = func(t *testing.T) {
				s := listen(t, "tcp").watchedBy(w)
				s.expectNoFalseLatency(play(s))
			}
		}
		plain := listen(t, "tcp").watchedBy(w)
		sideBySide(t, len(subtests), subtests)

		client, server := plain.connect()
		plain.expectTimed(spans{plain.exchange(client, server), plain.exchange(client, server)})
	})
}

func (s *scene) expectNoFalseLatency(measured []sample) {
	s.Helper()
	r := s.watcher.expect(s.T, func(r reading) error {
		if !r.withheld(s.address) {
			return r.agrees(asMeasured(measured), requestTimes, s.label)
		}
		if r.histogram(requestTimes, s.label) != nil {
			return errors.New("the listener is flagged, and still has its histogram")
		}
		return nil
	})
	s.Logf("withheld: %v", r.withheld(s.address))
}

// timeCalls runs a plan with one call for each delay.
func timeCalls(s *scene, p plan, call func(time.Duration) error) []sample {
	s.Helper()
	measured, err := p.run(func(_ int, delays []time.Duration) (measured []sample, err error) {
		for _, delay := range delays {
			start := time.Now()
			if err := call(delay); err != nil {
				return nil, err
			}
			measured = append(measured, sample{request: time.Since(start)})
		}
		return measured, nil
	})
	must(s.T, err)
	return measured
}

// lateHealth is a gRPC service that needs no generated code. It takes the name of the service for a delay.
type lateHealth struct {
	health.UnimplementedHealthServer
}

func (lateHealth) Check(_ context.Context, request *health.HealthCheckRequest) (*health.HealthCheckResponse, error) {
	delay, err := time.ParseDuration(request.GetService())
	time.Sleep(delay)
	return &health.HealthCheckResponse{Status: health.HealthCheckResponse_SERVING}, err
}

func callGRPC(s *scene, certificate *testbed.Certificate, p plan) []sample {
	security := insecure.NewCredentials()
	if certificate != nil {
		security = credentials.NewTLS(certificate.Config(s.T))
	}
	server := grpc.NewServer(grpc.Creds(security))
	health.RegisterHealthServer(server, lateHealth{})
	go func() { _ = server.Serve(s.listener) }()
	s.Cleanup(server.Stop)
	conn, err := grpc.NewClient("passthrough:///"+s.address, grpc.WithTransportCredentials(security))
	must(s.T, err)
	s.Cleanup(func() { _ = conn.Close() })
	conn.Connect()
	testbed.Eventually(s.T, func() error {
		if state := conn.GetState(); state != connectivity.Ready {
			return fmt.Errorf("the connection is %v", state)
		}
		return nil
	})
	return timeCalls(s, p, func(delay time.Duration) error {
		_, err := health.NewHealthClient(conn).Check(s.Context(), &health.HealthCheckRequest{Service: delay.String()})
		return err
	})
}

func callHTTP2(s *scene, certificate testbed.Certificate, p plan) []sample {
	var only http.Protocols
	only.SetHTTP2(true)
	server := &http.Server{Handler: http.HandlerFunc(answerLate), TLSConfig: certificate.Config(s.T), Protocols: &only}
	go func() { _ = server.ServeTLS(s.listener, "", "") }()
	s.Cleanup(func() { _ = server.Close() })
	transport := &http.Transport{TLSClientConfig: certificate.Config(s.T), Protocols: &only}
	conn, err := transport.NewClientConn(s.Context(), "https", s.address)
	must(s.T, err)
	return timeCalls(s, p, func(delay time.Duration) error { return get(s, conn, "https://"+s.address+delayPath(delay)) })
}

// get reads an answer to its end.
func get(s *scene, transport http.RoundTripper, url string) error {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// pipeline sends four requests before it reads an answer, in one write or with a gap between them.
func pipeline(s *scene, gap time.Duration) (measured []sample) {
	s.serve(http.HandlerFunc(answerLate))
	conn := s.dial()
	requests, answers := bufio.NewWriter(conn), bufio.NewReader(conn)
	for _, delays := range newPlan(3, 4) {
		var sent []time.Time
		for _, delay := range delays {
			sent = append(sent, time.Now())
			_, _ = requests.WriteString("GET " + delayPath(delay) + " HTTP/1.1\r\nHost: shop.example\r\nUser-Agent: test\r\n\r\n")
			if gap > 0 {
				must(s.T, requests.Flush())
				time.Sleep(gap)
			}
		}
		must(s.T, requests.Flush())
		for _, start := range sent {
			must(s.T, readAnswer(answers))
			measured = append(measured, sample{request: time.Since(start)})
		}
	}
	return measured
}

// receivePushes has no request but each connection's upgrade. What the client says later gets no answer.
func receivePushes(s *scene, talk bool) []sample {
	s.serve(websocket.Server{
		Handshake: func(_ *websocket.Config, r *http.Request) error {
			answerLate(httptest.NewRecorder(), r)
			return nil
		},
		Handler: func(conn *websocket.Conn) {
			go func() { _, _ = io.Copy(io.Discard, conn) }()
			for websocket.Message.Send(conn, `{"symbol": "ACME", "price": 12.34, "volume": 1000}`) == nil {
				time.Sleep(scaled(130 * time.Millisecond))
			}
		},
	})
	measured, err := newPlan(3, 1).run(func(_ int, delays []time.Duration) ([]sample, error) {
		start := time.Now()
		conn, err := websocket.Dial("ws://"+s.address+delayPath(delays[0]), "", "http://shop.example")
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		upgrade := time.Since(start)
		for i := 0; i < 30 && err == nil; i++ {
			if err = websocket.Message.Receive(conn, new(string)); err == nil && talk && i%3 == 0 {
				time.Sleep(scaled(time.Duration(3*i) * time.Millisecond))
				err = websocket.Message.Send(conn, `{"cursor": {"x": 120, "y": 340}, "page": "quotes"}`)
			}
		}
		return []sample{{request: upgrade}}, err
	})
	must(s.T, err)
	return measured
}

// answerEarly says "you are queued" at once. The caller waits for what comes after.
func answerEarly(s *scene) []sample {
	s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "you are queued\n")
		_ = http.NewResponseController(w).Flush()
		answerLate(w, r)
	}))
	transport := &http.Transport{MaxIdleConnsPerHost: lanes}
	return timeCalls(s, newPlan(lanes, 14), func(delay time.Duration) error { return get(s, transport, "http://"+s.address+delayPath(delay)) })
}

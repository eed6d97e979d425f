//go:build integration

package timing

import (
	"errors"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

const (
	aRequest   = "GET /orders/1234 HTTP/1.1\r\nHost: shop.example\r\nUser-Agent: test\r\nAccept: text/plain\r\n\r\n"
	answerHead = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 27\r\n\r\n"
	answerBody = "Order 1234 is on its way.\r\n"
	anAnswer   = answerHead + answerBody
)

// scene is a listener of the test's own. The test plays both ends of its connections, so it knows the order of events.
type scene struct {
	*testing.T
	watcher  *watcher
	listener net.Listener
	// address is the listener as its label has it, and label that as a selector.
	address, label string
}

// listen listens on "tcp" or "unix".
func listen(t *testing.T, network string) *scene {
	t.Helper()
	address, prefix := "127.0.0.1:0", ""
	if network == "unix" {
		address, prefix = filepath.Join(testbed.TempDir(t), "socket"), "unix:"
	}
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	listener, err := config.Listen(t.Context(), network, address)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	address = prefix + listener.Addr().String()
	return &scene{T: t, listener: listener, address: address, label: "listener=" + address}
}

// watchedBy has the exporter see the listener.
func (s *scene) watchedBy(w *watcher) *scene {
	s.watcher = w
	w.scrape(s.T)
	return s
}

// expect is the watcher's, except for a socket that this kernel cannot time.
func (s *scene) expect(check func(reading) error) {
	s.Helper()
	if untimed(s.T, s.address) {
		check = func(r reading) error { return r.admitsUntimed(s.address) }
	}
	s.watcher.expect(s.T, check)
}

// expectTimed expects that these requests were answered, and that nothing else happened.
func (s *scene) expectTimed(requests spans) {
	s.Helper()
	s.expect(func(r reading) error { return errors.Join(requests.check(r, requestTimes, s.label), r.idle(s.address)) })
}

// serve answers HTTP until the test ends.
func (s *scene) serve(handler http.Handler) {
	go func() { _ = http.Serve(s.listener, handler) }()
}

func (s *scene) dial() net.Conn {
	s.Helper()
	return s.keep(dial(s.Context(), s.address, nil))
}

func (s *scene) accept() net.Conn {
	s.Helper()
	return s.keep(s.listener.Accept())
}

func (s *scene) connect() (client, server net.Conn) { return s.dial(), s.accept() }

func (s *scene) keep(conn net.Conn, err error) net.Conn {
	s.Helper()
	must(s.T, err)
	s.Cleanup(func() { _ = conn.Close() })
	must(s.T, conn.SetDeadline(time.Now().Add(scaled(time.Minute))))
	return conn
}

func (s *scene) send(conn net.Conn, text string) {
	s.Helper()
	_, err := io.WriteString(conn, text)
	must(s.T, err)
}

func (s *scene) receive(conn net.Conn, text string) {
	s.Helper()
	_, err := io.ReadFull(conn, make([]byte, len(text)))
	must(s.T, err)
}

func (s *scene) receiveEnd(conn net.Conn) {
	s.Helper()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		s.Fatalf("want the end of the connection, and the read gave: %v", err)
	}
}

func (s *scene) hangUp(conns ...net.Conn) {
	s.Helper()
	for _, conn := range conns {
		must(s.T, conn.Close())
	}
}

// control makes a system call on a socket.
func (s *scene) control(socket any, call func(fd int) error) error {
	s.Helper()
	raw, err := socket.(syscall.Conn).SyscallConn()
	must(s.T, err)
	must(s.T, raw.Control(func(fd uintptr) { err = call(int(fd)) }))
	return err
}

// exchange is one request that takes a pause.
func (s *scene) exchange(client, server net.Conn) span {
	s.Helper()
	request := s.begin(client)
	s.receive(server, aRequest)
	pause()
	return s.answer(request, client, server)
}

// begin sends a request.
func (s *scene) begin(client net.Conn) moment {
	s.Helper()
	return during(func() { s.send(client, aRequest) })
}

// answer ends a request, and returns how long it took.
func (s *scene) answer(request moment, client, server net.Conn) span {
	s.Helper()
	return request.until(during(func() {
		s.send(server, anAnswer)
		s.receive(client, anAnswer)
	}))
}

func pause() { time.Sleep(scaled(200 * time.Millisecond)) }

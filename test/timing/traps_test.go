//go:build integration

package timing

import (
	"bufio"
	"errors"
	"net"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pinchpoint/pinchpoint/test/testbed"
)

// Each trap has a listener of its own, in one process and under one exporter.
func TestTraps(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func(t *testing.T) {
		w := startWatcher(t)
		subtests := map[string]func(*testing.T){"nginx sendfile": func(t *testing.T) { nginxSendfile(t, w) }}
		add := func(name string, play func(*scene), networks ...string) {
			for _, network := range networks {
				subtests[name+" "+network] = func(t *testing.T) { play(listen(t, network).watchedBy(w)) }
			}
		}
		add("before accept", beforeAccept, "tcp", "unix")
		add("deferred accept", deferredAccept, "tcp")
		add("FIN", finIsNoData, "tcp", "unix")
		add("peek", peekIsNoRead, "tcp", "unix")
		add("EAGAIN", emptyReadIsNoData, "tcp", "unix")
		add("100 Continue", expectContinue, "tcp")
		add("sendfile alone", sendfileAlone, "tcp")
		add("half close", halfClose, "tcp", "unix")
		add("varied requests", variedRequestsAreNoHandshake, "tcp")
		add("two requests", twoRequestsAreNoHandshake, "tcp")
		add("slow handshake, kept", slowHandshakeOnAKeptConnection, "tcp")
		add("slow handshake, one-shot", slowHandshakeOnAOneShotConnection, "tcp")
		add("query after a login", queryAfterALogin, "tcp", "unix")
		add("short body", shortBodyIsNoHandshake, "tcp")
		add("quick page first", quickPageBeforeASlowOneIsTimed, "tcp")
		add("unknown login", unknownLoginIsWithheld, "tcp")
		add("hang", hang, "tcp", "unix")
		add("server gives up", serverGivesUp, "tcp", "unix")
		add("client gives up", clientGivesUp, "tcp", "unix")
		add("Nagle", nagleHoldsTheBody, "tcp")
		add("no Nagle", nothingHoldsTheBody, "tcp")
		add("mutex", latencyGrowsBehindAMutex, "tcp")
		add("long poll", latencyIsFlatInALongPoll, "tcp")
		sideBySide(t, 8, subtests)
	})
}

func beforeAccept(s *scene) {
	var unread, whole spans
	for range 3 {
		client := s.dial()
		pause() // with no request yet
		request := s.begin(client)
		pause()
		server := s.accept()
		unread = append(unread, request.until(during(func() { s.receive(server, aRequest) })))
		pause()
		whole = append(whole, s.answer(request, client, server))
		s.hangUp(client, server)
	}
	s.expectTimed(whole)
	s.expect(func(r reading) error { return unread.total(r, unreadSeconds, s.label) })
}

func deferredAccept(s *scene) {
	must(s.T, s.control(s.listener, func(fd int) error { return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_DEFER_ACCEPT, 30) }))
	beforeAccept(s)
}

func finIsNoData(s *scene) {
	silent, unused := s.connect()
	client, server := s.connect()
	requests := spans{s.exchange(client, server), s.exchange(client, server)}
	s.hangUp(silent, client)
	s.expectTimed(requests)

	s.receiveEnd(unused)
	s.receiveEnd(server)
	pause()
	s.hangUp(unused, server)
	s.expectTimed(requests)
}

func peekIsNoRead(s *scene) {
	client, server := s.connect()
	var unread, whole spans
	for range 3 {
		request := s.begin(client)
		testbed.Eventually(s.T, func() error { return tryRead(s, server, unix.MSG_PEEK) })
		pause()
		unread = append(unread, request.until(during(func() { s.receive(server, aRequest) })))
		pause()
		whole = append(whole, s.answer(request, client, server))
	}
	s.expectTimed(whole)
	s.expect(func(r reading) error { return unread.total(r, unreadSeconds, s.label) })
}

func emptyReadIsNoData(s *scene) {
	client, server := s.connect()
	readNothing := func() {
		if err := tryRead(s, server, 0); !errors.Is(err, unix.EAGAIN) {
			s.Fatalf("want EAGAIN, and the read gave: %v", err)
		}
		pause()
	}
	var unread, whole spans
	for range 3 {
		readNothing()
		request := s.begin(client)
		pause()
		unread = append(unread, request.until(during(func() { s.receive(server, aRequest) })))
		pause()
		readNothing()
		whole = append(whole, s.answer(request, client, server))
	}
	readNothing()
	s.expectTimed(whole)
	s.expect(func(r reading) error { return unread.total(r, unreadSeconds, s.label) })
}

func tryRead(s *scene, conn net.Conn, flags int) error {
	return s.control(conn, func(fd int) error {
		_, _, err := unix.Recvfrom(fd, make([]byte, 1024), flags|unix.MSG_DONTWAIT)
		return err
	})
}

func expectContinue(s *scene) {
	const (
		head    = "POST /orders HTTP/1.1\r\nHost: shop.example\r\nContent-Length: 2000\r\nExpect: 100-continue\r\n\r\n"
		goAhead = "HTTP/1.1 100 Continue\r\n\r\n"
	)
	body := string(make([]byte, 2000))
	client, server := s.connect()
	var requests spans
	for range 4 {
		began := during(func() {
			s.send(client, head)
			s.receive(server, head)
			s.send(server, goAhead)
			s.receive(client, goAhead)
			s.send(client, body)
		})
		s.receive(server, body)
		pause()
		requests = append(requests, s.answer(began, client, server))
	}
	s.expectTimed(requests)
}

// sendfileAlone answers with no write at all.
func sendfileAlone(s *scene) {
	path := testbed.WriteFile(s.T, testbed.TempDir(s.T), "answer", anAnswer)
	file, err := os.Open(path)
	must(s.T, err)
	defer file.Close()
	client, server := s.connect()
	var requests spans
	for range 3 {
		request := s.begin(client)
		s.receive(server, aRequest)
		pause()
		requests = append(requests, request.until(during(func() {
			must(s.T, s.control(server, func(fd int) error {
				_, err := unix.Sendfile(fd, int(file.Fd()), new(int64), len(anAnswer))
				return err
			}))
			s.receive(client, anAnswer)
		})))
	}
	s.expectTimed(requests)
}

// nginxSendfile sends more than the sockets hold, so nginx goes on sending long after the first byte.
func nginxSendfile(t *testing.T, w *watcher) {
	address := "127.0.0.1:8080"
	nginx := testbed.StartNginx(t, `events {} http { access_log off; sendfile on; tcp_nopush on;
		server { listen `+address+` sndbuf=64k; root {{prefix}}; } }`)
	testbed.WriteFile(t, nginx.Prefix, "large", string(make([]byte, 4<<20)))
	s := (&scene{T: t, address: address, label: "listener=" + address}).watchedBy(w)
	client := s.dial()
	answers := bufio.NewReader(client)
	var requests spans
	for range 5 {
		firstByte := during(func() {
			s.send(client, "GET /large HTTP/1.1\r\nHost: shop.example\r\nUser-Agent: test\r\n\r\n")
			_, err := answers.Peek(1)
			must(t, err)
		})
		requests = append(requests, span{0, firstByte.until(firstByte).most})
		pause()
		must(t, readAnswer(answers))
	}
	s.expectTimed(requests)
}

func halfClose(s *scene) {
	var requests spans
	for range 3 {
		client, server := s.connect()
		request := s.begin(client)
		must(s.T, client.(interface{ CloseWrite() error }).CloseWrite())
		s.receive(server, aRequest)
		s.receiveEnd(server)
		pause()
		requests = append(requests, s.answer(request, client, server))
		s.hangUp(server, client)
	}
	s.expectTimed(requests)
}

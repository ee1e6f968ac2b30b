package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/piicrf/piicrf/go/server"
)

// dial serves s on loopback, and connects to it.
func dial(t *testing.T, s http.Handler, readTimeout time.Duration) net.Conn {
	t.Helper()
	listening := httptest.NewUnstartedServer(s)
	listening.Config.ReadTimeout = readTimeout
	listening.Start()
	t.Cleanup(listening.Close)
	connection, err := net.Dial("tcp", listening.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { connection.Close() })
	return connection
}

func writePost(t *testing.T, connection net.Conn, length int, body string) {
	t.Helper()
	const request = "POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s"
	if _, err := fmt.Fprintf(connection, request, length, body); err != nil {
		t.Fatal(err)
	}
}

func wantStatus(t *testing.T, connection net.Conn, status int) *http.Response {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != status {
		t.Errorf("got %d %s, %v; want %d", response.StatusCode, body, err, status)
	}
	return response
}

func TestAClientThatSendsAllBeforeItReadsSeesThe413(t *testing.T) {
	connection := dial(t, newServer(t, server.Config{}, nil), time.Minute)
	writePost(t, connection, 12<<20, strings.Repeat(" ", 12<<20))
	wantStatus(t, connection, 413)
}

func TestAStalledBodyLosesItsConnection(t *testing.T) {
	s := newServer(t, server.Config{Queue: 1}, nil)
	connection := dial(t, s, 300*time.Millisecond)
	writePost(t, connection, 100, `{"text": `)
	if !wantStatus(t, connection, 408).Close {
		t.Error("the rest of the body could pass for another request")
	}
	want(t, post(s, "/v1/detect", `{"text": "Ann"}`), 200, "FIRSTNAME")
}

// pause is a reader that says when it is reached, and ends when it is closed.
type pause chan struct{}

func (p pause) Read([]byte) (int, error) {
	p <- struct{}{}
	<-p
	return 0, io.ErrUnexpectedEOF
}

// stall sends the start of a body, and returns once the server has read that much.
func stall(t *testing.T, s http.Handler, sent int) {
	paused := make(pause)
	body := io.MultiReader(strings.NewReader(strings.Repeat(" ", sent)), paused)
	go func() {
		request := httptest.NewRequest("POST", "/v1/detect", body)
		request.Header.Set("Expect", "100-continue") // so that the refusal reads no further
		send(s, request)
	}()
	<-paused
	t.Cleanup(func() { close(paused) })
}

func TestStalledUploadsHoldNoPlaceInAQueue(t *testing.T) {
	s := newServer(t, server.Config{Queue: 1}, nil)
	for range 20 {
		stall(t, s, 200<<10)
	}
	want(t, get(s, "/metrics"), 200, `piicrf_requests_in_flight{size="arriving"} 20`)
	want(t, post(s, "/v1/detect", `{"text": "Ann`+strings.Repeat(" ", 200<<10)+`"}`), 200, "FIRSTNAME")
}

func TestTheMemoryForUploadsIsBounded(t *testing.T) {
	s := newServer(t, server.Config{}, nil)
	for range 65 {
		stall(t, s, 1<<20-2)
	}
	wantRetry(t, post(s, "/v1/detect", `{"text": "`+strings.Repeat(" ", 20<<10)+`"}`), 429, "arriving")
	want(t, post(s, "/v1/detect", `{"text": "Ann"}`), 200, "FIRSTNAME")
}

func TestTheReadTimeoutDoesNotLimitTheWork(t *testing.T) {
	const readTimeout = 300 * time.Millisecond
	s := newServer(t, server.Config{}, func(ctx context.Context, _ []int64) error {
		time.Sleep(2 * readTimeout)
		return ctx.Err()
	})
	connection := dial(t, s, readTimeout)
	writePost(t, connection, 13, `{"text": "~"}`)
	wantStatus(t, connection, 200)
}

func TestAClientThatLeavesStopsItsWork(t *testing.T) {
	gate := newGate()
	s := newServer(t, server.Config{}, gate.hold)
	connection := dial(t, s, time.Minute)
	writePost(t, connection, 13, `{"text": "~"}`)
	<-gate.arrived
	connection.Close()
	// Close waits for the running requests, and the gate never opens.
	if err := s.Close(); err != nil {
		t.Error(err)
	}
}

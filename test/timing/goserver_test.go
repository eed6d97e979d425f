//go:build integration

package timing

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// goServerCommand makes the test binary a server: its arguments are a certificate, its key, and URLs to listen at.
const goServerCommand = "serve-go"

func serveGo(certificate, key string, urls []string) error {
	failed := make(chan error)
	for _, url := range urls {
		go func() {
			if scheme, address, _ := strings.Cut(url, "://"); scheme == "https" {
				failed <- http.ListenAndServeTLS(address, certificate, key, http.HandlerFunc(answerLate))
			} else {
				failed <- http.ListenAndServe(address, http.HandlerFunc(answerLate))
			}
		}()
	}
	return <-failed
}

// answerLate answers /N after N milliseconds.
func answerLate(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	milliseconds, _ := strconv.Atoi(r.URL.Path[1:])
	time.Sleep(time.Duration(milliseconds) * time.Millisecond)
	_, _ = io.WriteString(w, "done\n")
}

// delayPath is the path that answerLate, and each server in testdata, answers after delay.
func delayPath(delay time.Duration) string { return "/" + strconv.FormatInt(delay.Milliseconds(), 10) }

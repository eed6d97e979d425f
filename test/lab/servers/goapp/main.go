//go:build lab

// Command goapp is an HTTP server whose flags say what each request does.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"
)

// A step is one thing that a request does. Its error is answered with 503.
type step func(context.Context) error

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "address to serve on")
	admin := flag.String("admin", "", "address of /metrics")
	sleep := flag.Duration("sleep", 0, "time that a request waits on a timer")
	hash := flag.Int("hash", 0, "KiB that a request hashes")
	size := flag.Int("size", 64, "bytes in a response")
	dsn := flag.String("dsn", "", "Postgres pool, with its size as pool_max_conns")
	sql := flag.String("sql", "SELECT 1", "statement that a request runs")
	linger := flag.Duration("linger", 0, "time that its transaction stays open after the statement")
	capacity := flag.Int("queue", 0, "capacity of the login queue")
	admitEvery := flag.Duration("admit-every", 50*time.Millisecond, "time that one login takes")
	flag.Parse()

	var steps []step
	metrics := http.NewServeMux()
	switch {
	case *capacity > 0:
		queue := newLoginQueue(*capacity, *admitEvery)
		steps = append(steps, queue.join)
		metrics.HandleFunc("/metrics", queue.writeMetrics)
	case *dsn != "":
		db, err := openDatabase(*dsn, *sql, *linger)
		if err != nil {
			log.Fatal(err)
		}
		steps = append(steps, db.query)
		metrics.HandleFunc("/metrics", db.writeMetrics)
	}
	input := make([]byte, *hash<<10)
	steps = append(steps, func(context.Context) error {
		sha256.Sum256(input)
		time.Sleep(*sleep)
		return nil
	})

	if *admin != "" {
		go func() { log.Fatal(http.ListenAndServe(*admin, metrics)) }()
	}
	log.Fatal(http.ListenAndServe(*listen, handler(steps, make([]byte, *size))))
}

func handler(steps []step, body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, step := range steps {
			if err := step(r.Context()); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		_, _ = w.Write(body)
	}
}

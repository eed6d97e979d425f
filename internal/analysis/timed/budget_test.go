package timed

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pinchpoint/pinchpoint/internal/catalog"
	"github.com/pinchpoint/pinchpoint/internal/record/recording/recordingtest"
)

// serves is a listener with so many requests a second during the load, of a mean time, part of it unread.
func serves(name, address string, rate, mean, unread float64) string {
	return fmt.Sprintf(`
		_listener_queue_limit{service=%[1]q,listener=%[2]q} 128
		_listener_requests_in_flight{service=%[1]q,listener=%[2]q} 0
		_listener_request_duration_seconds_count{service=%[1]q,listener=%[2]q} 0 %[3]v
		_listener_request_duration_seconds_sum{service=%[1]q,listener=%[2]q} 0 %[4]v
		_listener_unread_seconds_total{service=%[1]q,listener=%[2]q} 0 %[5]v`, name, address, rate, rate*mean, rate*unread)
}

func calls(name, peer string, rate, mean float64) string {
	return fmt.Sprintf(`
		_peer_calls_in_flight{service=%[1]q,peer=%[2]q} 0
		_peer_call_duration_seconds_count{service=%[1]q,peer=%[2]q} 0 %[3]v
		_peer_call_duration_seconds_sum{service=%[1]q,peer=%[2]q} 0 %[4]v`, name, peer, rate, rate*mean)
}

func cores(name string, resting, loaded float64) string {
	return fmt.Sprintf("\n_service_cpu_seconds_total{service=%q} %v %v", name, resting, loaded)
}

func budgetOf(t *testing.T, lines string) Budget {
	t.Helper()
	script := &recordingtest.Script{LoadSeconds: 8}
	script.Add(t, "web", lines)
	times, err := Read(t.Context(), script.Open(t, catalog.Options{}))
	if err != nil {
		t.Fatal(err)
	}
	return times.Budget()
}

func TestBudget(t *testing.T) {
	const front, back, remote = "127.0.0.1:80", "127.0.0.1:81", "10.0.0.9:5432"
	load := calls("load", front, 10, 0.1)
	shop := serves("shop", "0.0.0.0:80", 10, 0.1, 0.02)
	for name, c := range map[string]struct {
		lines string
		want  []string
		note  string
	}{
		"a watched peer is split again": {
			lines: load + shop + cores("shop", 0, 0.12) + calls("shop", back, 30, 0.02) + serves("db", back, 30, 0.02, 0.005),
			want:  []string{"45 ms in db, 3.0 calls a request", "20 ms waiting to be read by shop", "15 ms waiting to be read by db", "12 ms on a CPU in shop", "8 ms in shop"},
		},
		"setting up counts as the peer's": {
			lines: load + shop + calls("shop", remote, 10, 0.01) + "\n" + `_peer_connection_setup_seconds_total{service="shop",peer="10.0.0.9:5432"} 0 0.4`,
			want:  []string{"50 ms at 10.0.0.9:5432, called by shop, 1.0 calls a request", "30 ms in shop", "20 ms waiting to be read by shop"},
		},
		"parallel calls are scaled to fit": {
			lines: load + shop + cores("shop", 0, 0.1) + calls("shop", remote, 40, 0.07),
			want:  []string{"80 ms at 10.0.0.9:5432, called by shop, 4.0 calls a request", "20 ms waiting to be read by shop"}, note: "add up to more",
		},
		"work that goes on without the load is not the load's": {
			lines: load + shop + cores("shop", 1, 1.05),
			want:  []string{"75 ms in shop", "20 ms waiting to be read by shop", "5 ms on a CPU in shop"},
		},
		"a call to itself counts once": {
			lines: load + shop + calls("shop", back, 10, 0.07) + serves("shop", back, 10, 0.07, 0.01) + cores("shop", 0, 0.1),
			want:  []string{"60 ms in shop", "30 ms waiting to be read by shop", "10 ms on a CPU in shop"},
		},
		"a target that is not watched": {lines: calls("load", remote, 10, 0.1) + shop, want: []string{"100 ms at 10.0.0.9:5432, 1.0 calls a request"}},
		"other clients of the listener are not the load": {
			lines: load + serves("shop", "0.0.0.0:80", 100, 0.01, 0),
			want:  []string{"100 ms in shop"},
		},
		"a busier neighbour is not the load": {
			lines: load + shop + serves("status", back, 500, 0.2, 0),
			want:  []string{"80 ms in shop", "20 ms waiting to be read by shop"},
		},
		"a load from elsewhere enters at the front": {
			lines: shop + calls("shop", back, 100, 0.005) + serves("db", back, 100, 0.005, 0) + serves("status", "127.0.0.1:82", 20, 0.0001, 0),
			want:  []string{"50 ms in db, 10.0 calls a request", "30 ms in shop", "20 ms waiting to be read by shop"},
		},
		"a scraper is no load": {lines: serves("exporter", front, 1, 0.05, 0)},
		"a withheld entry gives no time": {
			lines: load + shop + "\n" + `_unreadable{reading="request_times",subject="0.0.0.0:80"} 1`, note: "Requests to 127.0.0.1:80 could not be timed",
		},
		"a withheld callee is a peer": {
			lines: load + shop + calls("shop", back, 10, 0.05) + serves("db", back, 10, 0.001, 0) + "\n" + `_unreadable{reading="request_times",subject="127.0.0.1:81"} 1`,
			want:  []string{"50 ms at 127.0.0.1:81, called by shop, 1.0 calls a request", "30 ms in shop", "20 ms waiting to be read by shop"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			budget := budgetOf(t, c.lines)
			var got []string
			for _, row := range budget.Rows() {
				got = append(got, row.Time+" "+row.Place)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
			if notes := strings.Join(budget.TimeNotes, " "); !strings.Contains(notes, c.note) || (notes == "") != (c.note == "") {
				t.Errorf("notes: %q", notes)
			}
		})
	}
}

// Whoever calls whom, in circles too, each second is in one part.
func TestPartsAddUpToTheMean(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		const services = 4
		address := func(i int) string { return fmt.Sprint("127.0.0.1:", 80+i) }
		seconds := rapid.Float64Range(0.001, 2)
		mean := seconds.Draw(r, "mean")
		lines := []string{calls("load", address(0), 10, mean), serves("s0", address(0), 10, mean, mean*rapid.Float64Range(0, 1).Draw(r, "unread"))}
		for i := range services {
			name := fmt.Sprint("s", i)
			if lines = append(lines, cores(name, seconds.Draw(r, "resting"), seconds.Draw(r, "loaded"))); i > 0 {
				lines = append(lines, serves(name, address(i), 10, seconds.Draw(r, "time"), seconds.Draw(r, "unread")))
			}
			for _, peer := range rapid.SliceOfDistinct(rapid.IntRange(0, services), rapid.ID).Draw(r, "peers") {
				lines = append(lines, calls(name, address(peer), 10, seconds.Draw(r, "call")))
			}
		}
		sum := 0.0
		for _, part := range budgetOf(t, strings.Join(lines, "")).Time {
			if sum += part.Seconds; part.Seconds <= 0 {
				r.Fatalf("%+v", part)
			}
		}
		if math.Abs(sum-mean) > mean*1e-6 {
			r.Fatalf("the parts of %v add up to %v", mean, sum)
		}
	})
}

//go:build lab

package lab

import (
	"testing"
)

// otherPort is that of a second application, which has nothing to do with the first.
const otherPort = 8090

// mixedFaults have further runtimes, or two faults at once.
func mixedFaults() []scenario {
	return []scenario{
		// The backlog overflows too, but a longer one would serve nobody sooner.
		{name: "workers_blocked_perl", verdict: "workers_blocked", subject: "tickets", setUp: func(t *testing.T) plan {
			app{name: "tickets.pl", options: "--workers=3 --sleep=0.06 --backlog=16"}.start(t)
			return plan{
				load: wrk(t, 60, url(appPort)),
				proof: []fact{
					unread(t).usually(atLeast(12)),
					tcpCounter(t, "TcpExtListenOverflows").perSecond(atLeast(3)),
					cpuSeconds(t, "tickets.pl").perSecond(atMost(0.1)),
				},
				clients: clientFigures{"answered": span{300, 410}},
			}
		}},
		// The loop reads every request at once, so the queue is not in the kernel.
		{name: "workers_blocked_asyncio_executor", verdict: "workers_blocked", subject: "quotes", setUp: func(t *testing.T) plan {
			app{name: "rates", options: "-sleep=100ms", port: peerPort}.start(t)
			app{name: "quotes.asyncio", options: "--threads=3 --peer=" + url(peerPort)}.start(t)
			return plan{
				load: wrk(t, 48, url(appPort)),
				proof: []fact{
					sockets(t, "established", to(peerPort)).usually(exactly(3)),
					unread(t).usually(atMost(1)),
					cpuSeconds(t, "quotes.asyncio").perSecond(atMost(0.25)),
				},
				clients: clientFigures{"p50": atLeast(1.2)},
			}
		}},
		{
			name: "linked_locks_fill_phpfpm", verdict: "db_lock_contention", subject: databaseName,
			others: []finding{{"worker_pool_exhausted", phpPool, symptom}},
			setUp: func(t *testing.T) plan {
				db := startDatabase(t)
				site := db.startPHPSite(t, 7, "UPDATE items SET stock = stock - 1 WHERE id = 1; SELECT pg_sleep(0.07)")
				return plan{
					flags:   site.flags,
					load:    wrk(t, 25, url(nginxPort)),
					proof:   []fact{db.sessions(t, waitingOnLock).usually(atLeast(4)), site.waiting.usually(atLeast(15))},
					clients: clientFigures{"p50": atLeast(1)},
				}
			},
		},
		{
			name: "unlinked_slow_queries_and_blocked_workers", verdict: "slow_queries", subject: databaseName,
			others: []finding{{"workers_blocked", "mailer", cause}},
			setUp: func(t *testing.T) plan {
				db := startDatabase(t)
				pooler := db.behindPgBouncer(t, 5)
				pooler.startApp(t, 40, "-sql=SELECT pg_sleep(0.22)")
				app{name: "mailer.pl", options: "--workers=2 --sleep=0.09", port: otherPort}.start(t)
				return plan{
					flags: pooler.flags,
					load:  together(wrk(t, 22, url(appPort)), wrk(t, 14, url(otherPort))),
					proof: []fact{
						db.sessions(t, executing).usually(atLeast(4)),
						pooler.waiting(t).usually(atLeast(12)),
						queued(t, "unread requests", otherPort, 0).usually(atLeast(9)),
					},
					clients: clientFigures{"p50": atLeast(0.7)},
				}
			},
		},
		{
			name: "unlinked_fd_limit_and_phpfpm", verdict: "worker_pool_exhausted", subject: phpPool,
			others: []finding{{"fd_limit", "push", cause}},
			setUp: func(t *testing.T) plan {
				site := startPHPSite(t, 2)
				app{name: "push.asyncio", options: "--delay=0.05", port: otherPort, behind: openFilesLimit(300)}.start(t)
				return plan{
					flags: site.flags,
					load:  together(wrk(t, 11, url(nginxPort)+"?milliseconds=80"), paced("-connections=380 -rate=380", url(otherPort))),
					proof: []fact{
						site.waiting.usually(atLeast(7)),
						descriptors(t, "push.asyncio").usually(atLeast(299)),
						queued(t, "unread requests", otherPort, 0).usually(atLeast(40)),
					},
					clients: clientFigures{"p50": atLeast(0.35)},
				}
			},
		},
	}
}

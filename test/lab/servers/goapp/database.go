//go:build lab

package main

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

type database struct {
	pool    *pgxpool.Pool
	sql     string
	linger  time.Duration
	pending atomic.Int64
}

func openDatabase(dsn, sql string, linger time.Duration) (*database, error) {
	config, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		return nil, err
	}
	// PgBouncer in transaction mode cannot keep prepared statements.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return &database{pool: pool, sql: sql, linger: linger}, err
}

func (d *database) query(ctx context.Context) error {
	d.pending.Add(1)
	conn, err := d.pool.Acquire(ctx)
	d.pending.Add(-1)
	if err != nil {
		return err
	}
	defer conn.Release()
	// Cancelling a statement would cost the pool its connection.
	ctx = context.WithoutCancel(ctx)
	if d.linger == 0 {
		_, err := conn.Exec(ctx, d.sql)
		return err
	}
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, d.sql)
		time.Sleep(d.linger)
		return err
	})
}

func (d *database) writeMetrics(w http.ResponseWriter, _ *http.Request) {
	stat := d.pool.Stat()
	_, _ = fmt.Fprintf(w, `# TYPE db_pool_active gauge
db_pool_active{pool="primary"} %d
# TYPE db_pool_idle gauge
db_pool_idle{pool="primary"} %d
# TYPE db_pool_pending gauge
db_pool_pending{pool="primary"} %d
# TYPE db_pool_total gauge
db_pool_total{pool="primary"} %d
`, stat.AcquiredConns(), stat.IdleConns(), d.pending.Load(), stat.TotalConns())
}

package testbed

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Session is a client of Postgres or PgBouncer. It ends with the test.
type Session struct{ conn *pgconn.PgConn }

// OpenSession logs in and runs statements.
func OpenSession(t testing.TB, dsn string, statements ...string) *Session {
	t.Helper()
	s, err := TryOpenSession(t, dsn)
	if err != nil {
		t.Fatal(err)
	}
	s.Exec(t, statements...)
	return s
}

// TryOpenSession logs in, or returns why it could not.
func TryOpenSession(t testing.TB, dsn string) (*Session, error) {
	conn, err := pgconn.Connect(t.Context(), dsn)
	if err != nil {
		return nil, err
	}
	s := &Session{conn}
	t.Cleanup(s.Close)
	return s, nil
}

// PID is the process ID of the session's backend.
func (s *Session) PID() float64 { return float64(s.conn.PID()) }

// Exec runs statements one by one, and waits for them.
func (s *Session) Exec(t testing.TB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if err := s.conn.Exec(t.Context(), statement).Close(); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

// Begin sends a statement and does not wait for it. The session can then only be closed.
func (s *Session) Begin(statement string) { s.conn.Exec(context.Background(), statement) }

// Close hangs up.
func (s *Session) Close() { _ = s.conn.Conn().Close() }

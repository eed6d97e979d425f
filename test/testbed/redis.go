package testbed

import "testing"

// Redis is a running server that saves nothing.
type Redis struct {
	*Process
	// Address is "127.0.0.1:PORT".
	Address string
}

// StartRedis runs Debian's Redis with further arguments, such as "--maxclients", "20".
func StartRedis(t testing.TB, arguments ...string) *Redis {
	t.Helper()
	r := &Redis{Address: FreeAddress(t)}
	argv := []string{"redis-server", "--bind", "127.0.0.1", "--port", r.Port(), "--dir", TempDir(t), "--save", ""}
	r.Process = Start(t, append(argv, arguments...)...)
	r.awaitOutput(t, "Ready to accept connections")
	return r
}

// Port is the port of Address.
func (r *Redis) Port() string { return portOf(r.Address) }

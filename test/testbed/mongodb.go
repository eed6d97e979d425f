package testbed

import (
	"context"
	"net"
	"slices"
	"syscall"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// MongoDB is a running mongod.
type MongoDB struct {
	*Process
	// Address is "127.0.0.1:PORT", and URI the same with its scheme.
	Address, URI string

	argv []string
}

// StartMongoDB runs mongod on a free port with the given flags, such as "--maxConns=20".
func StartMongoDB(t testing.TB, flags ...string) *MongoDB {
	t.Helper()
	return StartMongoDBVersion(t, "8", flags...)
}

// StartMongoDBVersion is StartMongoDB for a major version: "6", "7" or "8".
func StartMongoDBVersion(t testing.TB, version string, flags ...string) *MongoDB {
	t.Helper()
	address := FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	m := &MongoDB{Address: address, URI: "mongodb://" + address, argv: slices.Concat([]string{
		CondaProgram(t, "mongodb"+version, "mongod"), "--dbpath=" + TempDir(t), "--bind_ip=" + host, "--port=" + port,
		"--nounixsocket", "--wiredTigerCacheSizeGB=0.25", "--setParameter=diagnosticDataCollectionEnabled=false",
	}, flags)}
	m.Restart(t)
	return m
}

// Restart starts a new mongod on the same port and data, after ending any earlier one.
func (m *MongoDB) Restart(t testing.TB) {
	t.Helper()
	if m.Process != nil {
		m.Signal(syscall.SIGTERM)
		<-m.Exited()
	}
	m.Process = Start(t, m.argv...)
	m.awaitOutput(t, "Waiting for connections")
}

// Connect returns a client that is closed with the test. Settings override the URI's.
func (m *MongoDB) Connect(t testing.TB, settings ...*options.ClientOptions) *mongo.Client {
	t.Helper()
	// Polling keeps the driver to one connection beside its pool.
	base := options.Client().ApplyURI(m.URI).SetDirect(true).SetServerMonitoringMode(options.ServerMonitoringModePoll)
	client, err := mongo.Connect(append([]*options.ClientOptions{base}, settings...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel() // do not wait for operations that the test left blocked
		_ = client.Disconnect(ended)
	})
	return client
}

package collector

import (
	"github.com/pinchpoint/pinchpoint/internal/fresh"
	"github.com/pinchpoint/pinchpoint/internal/service"
	"github.com/pinchpoint/pinchpoint/internal/socket"
)

// Shared is the readings that several collectors need. Each is taken once a scrape.
type Shared struct {
	Services *fresh.Source[*service.Snapshot]
	Sockets  *fresh.Source[*socket.Census]
}

package collector

import (
	"time"

	"github.com/pinchpoint/pinchpoint/internal/exporter/labelvalue"
)

const (
	// maxAddresses is how many listeners, and how many peers, a service has labels for. Watched databases come on top.
	maxAddresses = 32
	// addressIdle is how long an unused address keeps its place in a label.
	addressIdle = 5 * time.Minute
)

// addressLabels bounds the addresses of each service.
type addressLabels struct {
	now       time.Time
	byService map[string]*labelvalue.Set
	lastUsed  map[string]time.Time
}

func newAddressLabels() addressLabels {
	return addressLabels{byService: map[string]*labelvalue.Set{}, lastUsed: map[string]time.Time{}}
}

// begin starts a scrape. After a long pause between scrapes, places are given out afresh.
func (a *addressLabels) begin(now time.Time) {
	a.now = now
	for name, set := range a.byService {
		if set.Expire(now, addressIdle); now.Sub(a.lastUsed[name]) > addressIdle {
			delete(a.byService, name)
			delete(a.lastUsed, name)
		}
	}
}

func (a *addressLabels) admit(serviceName, address string) string {
	set := a.byService[serviceName]
	if set == nil {
		set = labelvalue.NewSet(maxAddresses)
		set.Expire(a.now, addressIdle)
		a.byService[serviceName] = set
	}
	a.lastUsed[serviceName] = a.now
	return set.Admit(address)
}

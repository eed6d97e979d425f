package pgclient

import (
	"slices"
	"sync"
)

// DuplicateError means that another client already watches this server, under another address.
type DuplicateError struct{ Of string }

func (e *DuplicateError) Error() string {
	return "the same server as " + e.Of + ", which reports its figures"
}

// Roster notices clients that reach one server by different addresses. The one
// that joined first keeps the server. The zero value is ready for use.
type Roster struct {
	mu      sync.Mutex
	clients []*Client
}

func (r *Roster) join(c *Client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clients = append(r.clients, c)
}

func (r *Roster) identify(c *Client, identity string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.identity = identity
}

// check returns a DuplicateError while an earlier client has the server that c last reached.
func (r *Roster) check(c *Client) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, earlier := range r.clients[:slices.Index(r.clients, c)] {
		if c.identity != "" && earlier.identity == c.identity {
			return &DuplicateError{Of: earlier.Address}
		}
	}
	return nil
}

package timing

import (
	"cmp"
	"errors"
)

const (
	// slotCount is SLOTS in bpf/maps.h.
	slotCount = 1024
	// MaxPlaces is the most listeners, and the most peers of all services together.
	MaxPlaces = slotCount / 2
)

// openSlots gives out the first tickets: half for us to give to listeners, and half for the kernel to give to peers.
func (t *Timer) openSlots() (err error) {
	for slot := range uint32(slotCount) {
		err = cmp.Or(err, t.spare(slot+slotCount))
	}
	return err
}

func (t *Timer) spare(ticket uint32) error {
	if ticket%slotCount < MaxPlaces {
		t.spareTickets = append(t.spareTickets, ticket)
		return nil
	}
	return errors.Join(t.reset(&kernelTotals{Ticket: ticket}), t.objects.Maps[kernelMapSpareTickets].Put(nil, ticket))
}

func (t *Timer) reset(totals *kernelTotals) error {
	return t.objects.Maps[kernelMapSlots].Put(totals.Ticket%slotCount, totals)
}

// release frees a place's slot. Its ticket is void from then on, which is how its connections learn of it.
func (t *Timer) release(place kernelPlace, ticket uint32) error {
	delete(t.tallies, ticket)
	t.setLost(ticket, 0)
	next := max(ticket+slotCount, ticket%slotCount+slotCount) // through a wrap too
	return errors.Join(t.objects.Maps[kernelMapPlaces].Delete(place), t.reset(&kernelTotals{Ticket: next}), t.spare(next))
}

package timing

import (
	"errors"
	"unsafe"

	"github.com/cilium/ebpf"
)

// batchBytes is about how much one system call reads.
const batchBytes = 64 << 10

// batches reads whole maps through buffers that it keeps.
type batches[Key, Value any] struct {
	keys   []Key
	values []Value
}

func (b *batches[Key, Value]) each(table *ebpf.Map, visit func(Key, *Value)) error {
	if b.keys == nil {
		size := batchBytes / unsafe.Sizeof(b.values[0])
		b.keys, b.values = make([]Key, size), make([]Value, size)
	}
	var cursor ebpf.MapBatchCursor
	for {
		n, err := table.BatchLookup(&cursor, b.keys, b.values, nil)
		for i := range n {
			visit(b.keys[i], &b.values[i])
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

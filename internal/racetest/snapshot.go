package racetest

import (
	"reflect"
	"time"
	"unsafe"
)

// Camera takes snapshots. It remembers the layout of each type, and is for one goroutine.
type Camera struct {
	layouts map[reflect.Type]*layout
}

// layout is where a type refers to other memory.
type layout struct {
	of         reflect.Type
	size       uintptr
	references []reference
}

type reference struct {
	offset uintptr
	of     reflect.Type
	kind   reflect.Kind
	target *layout // Nil for an interface.
}

// Snapshot is a copy of all the memory that a value reaches. Unlike a deep copy, it has unexported
// fields and the spare capacity of slices. It is also cheap under the race detector, which checks
// a block at a time far faster than a field at a time.
type Snapshot struct {
	camera *Camera
	blocks []block
	maps   []mapState
}

type block struct {
	of   reflect.Type
	live []byte
	was  string
}

type mapState struct {
	live         reflect.Value
	keys, values []reflect.Value
}

// Snapshot records what a pointer reaches, which must have no cycle.
func (c *Camera) Snapshot(pointer any) *Snapshot {
	s := &Snapshot{camera: c, blocks: make([]block, 0, 32)}
	v := reflect.ValueOf(pointer)
	s.record(v.UnsafePointer(), c.layoutOf(v.Type().Elem()), 1)
	return s
}

// Changed returns the type of something that has changed since, or nil.
func (s *Snapshot) Changed() reflect.Type {
	for _, b := range s.blocks {
		if string(b.live) != b.was {
			return b.of
		}
	}
	for _, m := range s.maps {
		if m.live.Len() != len(m.keys) {
			return m.live.Type()
		}
		for i, key := range m.keys {
			if now := m.live.MapIndex(key); !now.IsValid() || string(bytesOf(addressable(now))) != string(bytesOf(m.values[i])) {
				return m.live.Type()
			}
		}
	}
	return nil
}

// record takes count values that lie side by side.
func (s *Snapshot) record(start unsafe.Pointer, l *layout, count int) {
	if start == nil || count == 0 {
		return
	}
	live := unsafe.Slice((*byte)(start), l.size*uintptr(count))
	s.blocks = append(s.blocks, block{l.of, live, string(live)})
	for i := range uintptr(count) {
		s.follow(unsafe.Add(start, i*l.size), l)
	}
}

func (s *Snapshot) follow(start unsafe.Pointer, l *layout) {
	for i := range l.references {
		r := &l.references[i]
		at := unsafe.Add(start, r.offset)
		first := *(*unsafe.Pointer)(at) // Each kind of reference is nil if its first word is.
		switch {
		case first == nil:
		case r.kind == reflect.Pointer:
			s.record(first, r.target, 1)
		case r.kind == reflect.Slice:
			s.record(first, r.target, cap(*(*[]byte)(at)))
		case r.kind == reflect.Map:
			s.recordMap(reflect.NewAt(r.of, at).Elem(), r.target)
		default:
			held := addressable(reflect.NewAt(r.of, at).Elem().Elem())
			s.follow(held.Addr().UnsafePointer(), s.camera.layoutOf(held.Type()))
		}
	}
}

func (s *Snapshot) recordMap(live reflect.Value, values *layout) {
	m := mapState{live: live}
	for entry := live.MapRange(); entry.Next(); {
		value := addressable(entry.Value())
		m.keys, m.values = append(m.keys, entry.Key()), append(m.values, value)
		s.follow(value.Addr().UnsafePointer(), values)
	}
	s.maps = append(s.maps, m)
}

func (c *Camera) layoutOf(t reflect.Type) *layout {
	if c.layouts == nil {
		c.layouts = map[reflect.Type]*layout{}
	}
	l := c.layouts[t]
	if l == nil {
		l = &layout{of: t, size: t.Size()}
		c.layouts[t] = l // First, since a type can refer to itself.
		c.addReferences(l, t, 0)
	}
	return l
}

func (c *Camera) addReferences(l *layout, t reflect.Type, offset uintptr) {
	switch kind := t.Kind(); kind {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if t != reflect.TypeFor[*time.Location]() { // The local one loads itself at its first use.
			l.references = append(l.references, reference{offset, t, kind, c.layoutOf(t.Elem())})
		}
	case reflect.Interface:
		l.references = append(l.references, reference{offset: offset, of: t, kind: kind})
	case reflect.Struct:
		for field := range t.Fields() {
			c.addReferences(l, field.Type, offset+field.Offset)
		}
	case reflect.Array:
		for i := range uintptr(t.Len()) {
			c.addReferences(l, t.Elem(), offset+i*t.Elem().Size())
		}
	}
}

func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func bytesOf(v reflect.Value) []byte {
	return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}

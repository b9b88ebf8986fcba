package usage

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"math/bits"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/internal/model"
)

// The history stores sheets and bundles in a form of their own. A report reads up to 100,000 of them, and a
// general format such as CBOR takes six times as long for that, and twice the room.
//
// The form is the length of all texts, the texts, and then each field in turn as a varint. It is a part of the
// history's schema, so a change to it needs a migration.

// ErrMalformed means that what is decoded was not encoded here.
var ErrMalformed = errors.New("a sheet is malformed")

// Encode returns the stored form of some bundles. It drops the fractions of a second from times.
func Encode(bundles ...Bundle) []byte {
	c := &coder{offsets: map[string]int{}}
	list(c, &bundles, (*coder).bundle)
	return slices.Concat(binary.AppendUvarint(nil, uint64(len(c.newTexts))), c.newTexts, c.fields)
}

// Decode is the reverse of Encode.
func Decode(stored []byte) (bundles []Bundle, err error) {
	size, n := binary.Uvarint(stored)
	if n <= 0 || size > uint64(len(stored)-n) {
		return nil, ErrMalformed
	}
	c := &coder{reads: true, texts: string(stored[n : n+int(size)]), fields: stored[n+int(size):]}
	if list(c, &bundles, (*coder).bundle); c.failed || len(c.fields) > 0 {
		return nil, ErrMalformed
	}
	return bundles, nil
}

// coder either encodes or decodes each field that is passed to it, so one list of the fields serves both directions.
type coder struct {
	reads, failed bool
	fields        []byte
	// A reader cuts its strings from texts. A writer adds each to newTexts once, and notes where.
	texts    string
	newTexts []byte
	offsets  map[string]int
	// lastTime is the last time that was coded, in Unix seconds. The next time is stored as the difference from it.
	lastTime int64
}

func (c *coder) bundle(b *Bundle) {
	if c.reads {
		b.Sheet = &Sheet{}
	}
	s := b.Sheet
	c.count(&b.Runs)
	list(c, &b.Waits, (*coder).amount)
	for _, field := range [...]*string{&s.Namespace, &s.Name, &s.Job, &s.Kind.Group, &s.Kind.Kind, &s.User, &s.Queue, &s.Outcome} {
		text(c, field)
	}
	c.flag(&s.Sizeless)
	c.time(&s.SubmittedAt)
	c.time(&s.StartedAt)
	list(c, &s.Payers, (*coder).payer)
	list(c, &s.Attempts, func(c *coder, p *Place) { text(c, &p.Cluster); text(c, &p.Copy) })
	list(c, &s.Entries, (*coder).entry)
}

func (c *coder) payer(p *Payer) {
	c.time(&p.From)
	c.time(&p.To)
	var names []string
	if c.reads {
		p.Labels = labels.Set{}
	} else {
		names = slices.Sorted(maps.Keys(p.Labels))
	}
	list(c, &names, text)
	for _, name := range names {
		value := p.Labels[name]
		if text(c, &value); c.reads {
			p.Labels[name] = value
		}
	}
}

func (c *coder) entry(e *model.Entry) {
	c.time(&e.From)
	c.time(&e.To)
	c.amount(&e.Hours)
	text(c, &e.Activity)
	c.count(&e.Attempt)
	c.flag(&e.Lost)
	text(c, &e.Cause)
	c.count(&e.Interruptions)
	text(c, &e.Node)
	text(c, &e.NodeProblem)
	list(c, &e.Shares, func(c *coder, s *model.Share) {
		text(c, &s.Flavor)
		c.amount(&s.CPUs)
		c.amount(&s.MoreCPUs)
		list(c, &s.Devices, func(c *coder, a *model.Amount) {
			text(c, &a.Name)
			text(c, &a.Class)
			c.amount(&a.Held)
			c.amount(&a.More)
		})
	})
}

// number writes a value and returns it, or returns the one that it reads.
func (c *coder) number(value int64) int64 {
	if !c.reads {
		c.fields = binary.AppendVarint(c.fields, value)
		return value
	}
	value, n := binary.Varint(c.fields)
	c.fields, c.failed = c.fields[max(0, n):], c.failed || n <= 0
	return value
}

// set assigns a field only when decoding. Encoding must not write to the sheet, since other goroutines may be reading it.
func set[T any](c *coder, field *T, value T) {
	if c.reads {
		*field = value
	}
}

func (c *coder) count(field *int) { set(c, field, int(c.number(int64(*field)))) }

func (c *coder) flag(field *bool) {
	var value int64
	if *field {
		value = 1
	}
	set(c, field, c.number(value) == 1)
}

// amount codes a float with its bytes reversed, which gives a round number a short varint.
func (c *coder) amount(field *float64) {
	reversed := c.number(int64(bits.ReverseBytes64(math.Float64bits(*field))))
	set(c, field, math.Float64frombits(bits.ReverseBytes64(uint64(reversed))))
}

func (c *coder) time(field *time.Time) {
	known := !field.IsZero()
	if c.flag(&known); known {
		c.lastTime += c.number(field.Unix() - c.lastTime)
		set(c, field, time.Unix(c.lastTime, 0).UTC())
	}
}

func text[T ~string](c *coder, field *T) {
	size := c.number(int64(len(*field)))
	if size == 0 {
		return
	}
	offset, known := c.offsets[string(*field)]
	if !c.reads && !known {
		offset, c.newTexts = len(c.newTexts), append(c.newTexts, *field...)
		c.offsets[string(*field)] = offset
	}
	if start := c.number(int64(offset)); c.reads && min(start, size) >= 0 && size <= int64(len(c.texts))-start {
		*field = T(c.texts[start : start+size])
	} else if c.reads {
		c.failed = true
	}
}

func list[T any](c *coder, items *[]T, each func(*coder, *T)) {
	// Each item takes a byte at least, so a damaged length cannot use up the memory.
	if length := c.number(int64(len(*items))); c.reads && length > 0 && length <= int64(len(c.fields)) {
		*items = make([]T, length)
	} else if c.reads && length != 0 {
		c.failed = true
	}
	for i := 0; i < len(*items) && !c.failed; i++ {
		each(c, &(*items)[i])
	}
}

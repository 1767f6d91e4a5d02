package rawjson

import "bytes"

// Walk finds the same members in one compact object after another. It goes through each
// once, and no further than it must. The zero Walk is ready, and must not be copied.
type Walk struct {
	// Text is the object in hand, and Serial counts the objects.
	Text   []byte
	Serial uint64
	// Met lists the wanted members that have been passed, by their spans' numbers.
	Met []int

	// An order's mark is one more than the place of its name's span.
	orders Orders
	marks  map[string]int
	spans  []*Span
	// next is where the first member that has not been passed opens. Order is that of
	// the members before it, or nil if it is unusual.
	next  int
	order *Order
}

// Span is where an object has a member.
type Span struct {
	// Number is for the span's user, and Serial says which object the rest is for.
	Number int
	Serial uint64
	// The member opens at Opening. Its value is from Start to End, which is 0 if there is none.
	Opening, Start, End int
}

// Want has the walk fill a span for a name. It must come before the first Start.
func (w *Walk) Want(name string, span *Span) {
	if w.marks == nil {
		w.marks, w.orders.Mark = map[string]int{}, func(name string) int { return w.marks[name] }
	}
	w.spans = append(w.spans, span)
	w.marks[name] = len(w.spans)
}

// Start turns to an object.
func (w *Walk) Start(object []byte) {
	w.Text, w.next, w.order, w.Met = object, len("{"), w.orders.Start(), w.Met[:0]
	w.Serial++
}

// To fills a span that is not yet filled, or with nil, all of those whose members the object has.
func (w *Walk) To(wanted *Span) {
	b, i, order := w.Text, w.next, w.order
	for i < len(b)-len("}") && len(w.Met) < len(w.spans) {
		if from := order; from != nil {
			if order = from.guess(wordsAt(b, i)); order == nil {
				order = w.orders.follow(from, b[i:])
			}
		}
		var mark, start, end int
		if order == nil {
			var name []byte
			name, start, end = MemberAt(b, i)
			mark = w.marks[string(name)]
		} else if mark, start = order.Mark, i+len(order.opening); b[start] == '"' {
			if end = start + 2 + bytes.IndexByte(b[start+1:], '"'); b[end-2] == '\\' {
				end = stringEnd(b, start)
			}
		} else if end = pastDigits(b, start); b[end] != ',' && b[end] != '}' {
			end = End(b, start)
		}
		opening := i
		if i = end + 1; mark == 0 || w.spans[mark-1].Serial == w.Serial {
			continue
		}
		span := w.spans[mark-1]
		span.Serial, span.Opening, span.Start, span.End = w.Serial, opening, start, end
		if w.Met = append(w.Met, span.Number); span == wanted {
			break
		}
	}
	if w.next, w.order = i, order; wanted != nil && wanted.Serial != w.Serial {
		wanted.Serial, wanted.End = w.Serial, 0
	}
}

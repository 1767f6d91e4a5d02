package step

import (
	"bytes"
	"encoding"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/polyp-run/polyp/internal/engine/codec"
)

// actorState is what core.State gives a key. It stays decoded between events.
type actorState struct {
	// live points to the actor's own type. While it is nil, stored is the state.
	live   any
	stored []byte
}

// quickState is a state type that spares the engine reflection and waiting, where those would take much of an event's time.
type quickState interface {
	// Occupied may report false for a state that is not empty.
	Occupied() bool
	// CopyTo is given a pointer to its own type.
	CopyTo(other any)
	// Warm reads the memory behind the state's pointers, and returns any sum of that.
	Warm() int
}

func (s *actorState) empty() bool {
	if s.live == nil {
		return s.stored == nil
	} else if state, quick := s.live.(quickState); quick && state.Occupied() {
		return false
	}
	v := reflect.ValueOf(s.live)
	return isBlank(v) || isEmpty(v.Elem())
}

// isBlank reports whether a pointer leads to zero bytes only, which is much quicker to see than isEmpty.
func isBlank(pointer reflect.Value) bool {
	memory := unsafe.Slice((*byte)(pointer.UnsafePointer()), pointer.Type().Elem().Size())
	return bytes.Count(memory, []byte{0}) == len(memory)
}

func (s *actorState) encode() []byte {
	switch {
	case s.empty():
		return nil
	case s.live == nil:
		return s.stored
	}
	return codec.Encode(s.live)
}

// isEmpty is IsZero, except that an emptied map or slice counts too.
func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Map, reflect.Slice:
		return v.Len() == 0
	case reflect.Struct:
		for i := range v.NumField() {
			if !isEmpty(v.Field(i)) {
				return false
			}
		}
		return true
	}
	return v.IsZero()
}

// stateKind is what a worker knows of its actor's state type, with the copy of
// one state that undoes a failed hook.
type stateKind struct {
	of reflect.Type
	// deep means that a plain copy would share memory with the original.
	deep bool
	// copied points to that type.
	copied      any
	copiedBytes []byte
}

// open makes a state live and remembers its value. It panics, as part of the
// hook that asked, if the state cannot be had.
func (k *stateKind) open(s *actorState, t reflect.Type, inPlace bool) {
	if k.of == nil {
		shares := checkStorable(t, map[reflect.Type]bool{})
		*k = stateKind{of: t, deep: shares && !inPlace, copied: reflect.New(t).Interface()}
	}
	if t != k.of {
		panic(fmt.Sprintf("it uses two state types, %s and %s", k.of, t))
	}
	if s.live == nil {
		made := reflect.New(t)
		if s.stored == nil {
			made.Elem().SetZero() // a new page that is read before it is written faults twice
		} else if err := codec.Decode(s.stored, made.Interface()); err != nil {
			panic(fmt.Errorf("the stored state does not fit %s: %w", t, err))
		}
		*s = actorState{live: made.Interface()}
	}
	if k.deep {
		k.copiedBytes = s.encode()
	} else {
		copyState(k.copied, s.live)
	}
}

func copyState(to, from any) {
	if state, quick := from.(quickState); quick {
		state.CopyTo(to)
	} else {
		reflect.ValueOf(to).Elem().Set(reflect.ValueOf(from).Elem())
	}
}

func (k *stateKind) undo(s *actorState) {
	if k.deep {
		*s = actorState{stored: k.copiedBytes}
	} else {
		copyState(s.live, k.copied)
	}
}

// checkStorable panics on a type that would work in memory and lose data in a
// store. It reports whether the type holds a map, slice or pointer.
func checkStorable(t reflect.Type, seen map[reflect.Type]bool) (shares bool) {
	if seen[t] || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.BinaryMarshaler]()) {
		return true
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.Interface, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer, reflect.Uintptr:
		panic(fmt.Sprintf("its state holds a %s, which cannot be stored; use core.Value for JSON", t))
	case reflect.Map, reflect.Slice, reflect.Pointer:
		seen[t] = true
		checkStorable(t.Elem(), seen)
		return true
	case reflect.Array:
		return checkStorable(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() && !field.Anonymous && field.Name != "_" {
				panic(fmt.Sprintf("field %s of its state is not exported, so it would not be stored", field.Name))
			}
			shares = checkStorable(field.Type, seen) || shares
		}
	}
	return shares
}

// Package deepcopy copies the reduced objects that the caches hold.
//
// Only client-go's mutation detector asks for such copies, so speed matters less than that a field
// which is added later is copied too. controller-gen cannot do it, as it refuses time.Time.
package deepcopy

import "reflect"

// Of returns a copy that shares no pointer, slice or map with the original, which must have no
// cycle. Unexported fields are only assigned, as suits a time.Time.
func Of[T any](original *T) *T {
	detach(reflect.ValueOf(&original).Elem())
	return original
}

// detach replaces all that v refers to with copies.
func detach(v reflect.Value) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(detached(v.Elem()).Addr())
	case reflect.Interface:
		v.Set(detached(v.Elem()))
	case reflect.Struct:
		for i := range v.NumField() {
			detach(v.Field(i))
		}
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case reflect.Map:
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			entries.SetMapIndex(key, detached(value))
		}
		v.Set(entries)
	}
}

func detached(original reflect.Value) reflect.Value {
	v := reflect.New(original.Type()).Elem()
	v.Set(original)
	detach(v)
	return v
}

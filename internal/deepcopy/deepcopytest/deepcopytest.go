// Package deepcopytest checks the deep copies of cached types, whatever fields those gain.
package deepcopytest

import (
	"reflect"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

// Check fills every field of an object, and fails unless its copy is equal and shares nothing with it.
func Check(t *testing.T, object runtime.Object) {
	t.Helper()
	original := reflect.ValueOf(object)
	fill(t, original.Elem(), original.Type().String())
	copied := object.DeepCopyObject()
	if !reflect.DeepEqual(object, copied) {
		t.Fatalf("the copy of %#v is %#v", object, copied)
	}
	checkApart(t, original, reflect.ValueOf(copied), original.Type().String())
}

func fill(t *testing.T, v reflect.Value, path string) {
	t.Helper()
	switch kind := v.Kind(); {
	case !v.CanSet():
		t.Fatalf("%s is unexported, so it cannot be copied deeply", path)
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(path)
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), path)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0), path)
	case kind == reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(t, value, path)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), value)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			fill(t, value, path+"."+field.Name)
		}
	default:
		t.Fatalf("%s is of kind %s, which this check cannot fill", path, kind)
	}
}

func checkApart(t *testing.T, a, b reflect.Value, path string) {
	t.Helper()
	kind := a.Kind()
	switch {
	case a.Type() == reflect.TypeFor[time.Time](): // Its location never changes.
	case kind == reflect.Struct:
		for field, value := range a.Fields() {
			checkApart(t, value, b.FieldByIndex(field.Index), path+"."+field.Name)
		}
	case kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map:
	case a.UnsafePointer() == b.UnsafePointer():
		t.Errorf("the copy shares %s", path)
	case kind == reflect.Pointer:
		checkApart(t, a.Elem(), b.Elem(), path)
	case kind == reflect.Slice:
		checkApart(t, a.Index(0), b.Index(0), path)
	default:
		key := reflect.Zero(a.Type().Key())
		checkApart(t, a.MapIndex(key), b.MapIndex(key), path)
	}
}

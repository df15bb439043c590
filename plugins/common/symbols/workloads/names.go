// Calls getppid once, through a chain of functions with awkward names. Then calls their lookalikes,
// which a name that is taken for a glob would match too.
package main

import "os"

var sink int

type part struct{}
type counterpart struct{}

//go:noinline
func cold() { sink = os.Getppid() }

//go:noinline
func (*part) Len() { cold() }

//go:noinline
func (*counterpart) Len() { sink++ }

//go:noinline
func (p part) Cap() { p.Len() }

//go:noinline
func apply[T any](value T, callback func()) { callback() }

func main() {
	apply(struct {
		Mail []*int `json:"a@b"`
	}{}, func() { part{}.Cap() })
	new(counterpart).Len()
}

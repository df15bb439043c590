// Functions of many shapes, for probes and stacks. The first argument chooses which are called.
package main

import (
	"os"
	"runtime"
	"sync"
	"time"
)

type point struct{ x, y int32 }

type tally struct{ sum int }

//go:noinline
func (t *tally) Add(n int) int {
	time.Sleep(time.Millisecond)
	t.sum += n
	return t.sum
}

type adder interface{ Add(int) int }

// Its Add is a wrapper that the compiler writes, and that ends in a jump.
type boxed struct{ *tally }

var box adder = &boxed{&tally{}}

//go:noinline
func mixed(name string, scale float64, at point, pair [2]int, delta int8, buf []byte) (int, error) {
	return len(name) + int(scale) + int(at.x) + pair[1] + int(delta) + len(buf), nil
}

//go:noinline
func many(a, b, c, d, e, f, g, h, i, j int) (int, int) { return a + j, -b }

//go:noinline
func larger[T int | int64](a, b T) T {
	if a > b {
		return a
	}
	return b
}

type cell[T any] struct{ uses int }

//go:noinline
func (c *cell[T]) Use(value T, times int) { c.uses += times }

//go:noinline
func pick(n int) int {
	switch n {
	case 0:
		return 13
	case 1:
		return 11
	case 2:
		return 17
	case 3:
		return 5
	case 4:
		return 23
	case 5:
		return 2
	case 6:
		return 31
	case 7:
		return 7
	}
	return 0
}

// Each goroutine outgrows its stack several times, and sleeps at the bottom.
//
//go:noinline
func descend(depth int) int {
	var room [400]int
	room[depth] = depth
	if depth == 0 {
		time.Sleep(20 * time.Millisecond)
		return 0
	}
	return descend(depth-1) + room[depth]
}

//go:noinline
func save(file *os.File) {
	put(file) // LINE: save
}

func put(file *os.File) {
	file.Write(make([]byte, 1<<17)) // LINE: put
}

func together(work func()) {
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() { work(); group.Done() }()
	}
	group.Wait()
}

func main() {
	switch os.Args[1] {
	case "values":
		mixed("hello", 2.5, point{3, -4}, [2]int{5, 6}, -7, make([]byte, 8, 9))
		many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
		larger(len(os.Args), 42)
		(&cell[int]{uses: 5}).Use(6, 7)
		for n := 0; n < 8; n++ {
			pick(n)
		}
	case "descend":
		together(func() { descend(9) })
	case "wrapper":
		together(func() { box.Add(1) })
	case "trace":
		text := make([]byte, 64)
		together(func() {})
		go func() { pick(0); os.Stdout.Write(text[:runtime.Stack(text, false)]); os.Exit(0) }()
		select {}
	case "save":
		file, _ := os.OpenFile("/dev/null", os.O_WRONLY, 0)
		save(file)
	}
}

// Works on each kind of stack that a Go program has: goroutines', the scheduler's, and C's.
package main

// double work(long steps);
// double work_by_callback(long steps);
import "C"

import "sync"

type node struct {
	next    *node
	payload [6]int
}

var kept *node

//go:noinline
func crunch(steps int) float64 {
	sum := 0.0
	for i := 0; i < steps; i++ {
		sum = sum*.5 + float64(i)
	}
	return sum
}

//export calledBack
func calledBack(steps C.long) C.double { return C.double(crunch(int(steps))) + C.work(steps/2) }

//go:noinline
func descend(depth int) float64 {
	if depth == 0 {
		return crunch(30_000_000)
	}
	return descend(depth-1) + 1
}

//go:noinline
func allocate() {
	for i := 0; i < 2_000_000; i++ {
		if kept = (&node{next: kept}); i%100_000 == 0 {
			kept = nil
		}
	}
}

//go:noinline
func worker(done *sync.WaitGroup) {
	descend(300)
	done.Done()
}

func main() {
	var done sync.WaitGroup
	done.Add(1)
	go worker(&done)
	crunch(30_000_000)
	C.work(20_000_000)
	C.work_by_callback(20_000_000)
	allocate()
	done.Wait()
}

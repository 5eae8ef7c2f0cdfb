//go:build long || integration

package main

import (
	"flag"
	"math/rand/v2"
	"net/http"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

type fault func(http.ResponseWriter, *http.Request, http.Handler)

var faults = map[string]fault{
	"error": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "down", http.StatusServiceUnavailable)
	},
	"reset":      func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { Reset(w) },
	"lost reply": LoseReply,
}

var everyFault = flag.Bool("every-fault", false, "fail each request in turn, and not a seeded few")

func shuffled(n int, seed uint64) []int { return rand.New(rand.NewPCG(seed, 1)).Perm(n) }

// points returns the requests to fail: all of them, or a seeded few.
func points(requests int, seed uint64, every bool) []int {
	all := shuffled(requests, seed)
	if every {
		return all
	}
	return append(all[:3:3], requests-2, requests-8) // the last ones are where the tags move
}

// downFrom lets some requests pass, fails the next, and resets the rest,
// since Go's client sends a request again by itself after one reset.
func downFrom(passing int, fault fault) Hook {
	return func(n int, w http.ResponseWriter, req *http.Request, next http.Handler) {
		switch {
		case n <= passing:
			next.ServeHTTP(w, req)
		case n == passing+1:
			fault(w, req, next)
		default:
			Reset(w)
		}
	}
}

// withEachFault runs a test on a rig of its own for each kind of fault.
func withEachFault(t *testing.T, test func(t *testing.T, r *faultRig, fault fault, seed uint64)) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newFaultRig(t), fault, uint64(len(name)))
		})
	}
}

func TestFaultAtRequest(t *testing.T) {
	t.Parallel()
	withEachFault(t, func(t *testing.T, r *faultRig, fault fault, seed uint64) {
		want, requests := r.clean()
		failed := 0
		for _, point := range points(requests, seed, *everyFault) {
			r.next()
			r.proxy.Set(downFrom(point, fault))
			if r.try(r.push("v2.0.0", "--retry-for=0")...).code != 0 {
				failed++
				Equal(t, "marker after a failure", marker(r.store(), "latest-ci.txt"), "v1.0.0\n")
			}
			r.finish(want)
		}
		t.Logf("%d requests; %d runs failed", requests, failed)
		if failed == 0 {
			t.Error("no fault made a run fail")
		}
	})
}

func TestOneFaultIsSurvived(t *testing.T) {
	t.Parallel()
	withEachFault(t, func(t *testing.T, r *faultRig, fault fault, seed uint64) {
		want, requests := r.clean()
		for _, point := range points(requests, seed+100, false) {
			r.next()
			r.proxy.Set(func(n int, w http.ResponseWriter, req *http.Request, next http.Handler) {
				if n == point+1 {
					fault(w, req, next)
				} else {
					next.ServeHTTP(w, req)
				}
			})
			r.run(r.push("v2.0.0")...)
			r.checkPromises()
			Equal(t, "digests", r.digests(), want)
			Equal(t, "marker", marker(r.store(), "latest-ci.txt"), "v2.0.0\n")
		}
	})
}

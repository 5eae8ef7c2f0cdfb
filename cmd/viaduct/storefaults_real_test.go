//go:build integration

package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/viaduct-build/viaduct/internal/test/testenv"
)

// bucketRig releases to S3 through a proxy. Each trial has a repository and a prefix of its own.
type bucketRig struct {
	*project
	registry *Registry
	s3       Bucket
	proxy    *Proxy
	trial    int
}

func newBucketRig(t *testing.T) *bucketRig {
	s3 := S3(t)
	_, environ := s3.Settings(s3.Host, Secret)
	p := newProject(t, `
tags: ['{{.Version}}', latest]
platforms: linux/arm64
markers: [latest-ci.txt, second.txt]
defaults: {go: {ldflags: -s -w}, image: {base: scratch}}
components: [{name: app, outputs: [image, binary]}]`)
	return &bucketRig{project: p.with(environ...), registry: NewRegistry(t), s3: s3, proxy: NewProxy(t, s3.Host)}
}

func (r *bucketRig) store(host string) string {
	query, _ := r.s3.Settings(host, Secret)
	return fmt.Sprint("s3://releases/t", r.trial, query)
}

func (r *bucketRig) push(version string) []string {
	to := []string{"--registry", fmt.Sprint(r.registry.Host, "/t", r.trial), "--store", r.store(r.proxy.Host)}
	return append([]string{"build", "--push", "--retry-for=0", "--version", version}, to...)
}

// next starts a trial in which an older release holds the names, and hook acts on what follows.
func (r *bucketRig) next(hook Hook) {
	r.trial++
	r.proxy.Set(nil)
	r.run(r.push("v1.0.0")...)
	r.proxy.Set(hook)
}

// count returns how many of a release's requests match a pattern.
func (r *bucketRig) count(pattern string) int {
	r.next(nil)
	r.run(r.push("v2.0.0")...)
	return len(r.proxy.Requests(pattern))
}

// marked returns how many markers name the new release. Each must name a whole one.
func (r *bucketRig) marked() int {
	r.t.Helper()
	table := r.run("marker", "show", "--store", r.store(r.s3.Host)).stdout
	Equal(r.t, "whole releases in\n"+table, strings.Count(table, "whole")-strings.Count(table, "not whole"), 2)
	return strings.Count(table, " v2.0.0 ")
}

func (r *bucketRig) finish() {
	r.t.Helper()
	r.proxy.Set(nil)
	r.run(r.push("v2.0.0")...)
	Equal(r.t, "markers after the rerun", r.marked(), 2)
	latest := r.registry.Digest(fmt.Sprint("t", r.trial, "/app:latest"))
	Equal(r.t, "latest after the rerun", latest, r.release().Components[0].Digest.String())
}

func TestFaultAtEachRequestToS3(t *testing.T) {
	t.Parallel()
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newBucketRig(t)
			requests, failed := r.count(""), 0
			for point := range requests {
				r.next(downFrom(point, fault))
				succeeded := r.try(r.push("v2.0.0")...).code == 0
				if marked := r.marked(); succeeded {
					Equal(t, "markers after exit 0", marked, 2)
				} else {
					failed++
				}
				r.finish()
			}
			t.Logf("%d requests; %d runs failed", requests, failed)
			Equal(t, "most faults stop a run", failed > requests/2, true)
		})
	}
}

func TestKillAfterEachWriteToS3(t *testing.T) {
	t.Parallel()
	r := newBucketRig(t)
	for nth := range r.count(Writes) {
		r.next(nil)
		var writes atomic.Int32
		r.killThrough(r.proxy, r.push("v2.0.0"), func(_ int, req *http.Request) bool {
			return req.Method != http.MethodGet && req.Method != http.MethodHead && int(writes.Add(1)) == nth+1
		})
		r.marked()
		r.finish()
	}
}

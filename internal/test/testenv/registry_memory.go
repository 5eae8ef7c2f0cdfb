//go:build !integration

package testenv

import "testing"

// NewRegistry starts a registry. Without the "integration" tag it is the one in memory.
func NewRegistry(t testing.TB) *Registry { return MemoryRegistry(t) }

// Integration says whether the tests run against the real programs.
const Integration = false

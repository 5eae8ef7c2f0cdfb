//go:build !long && !integration

package testenv

// Long says whether the tests that take minutes run too.
const Long = false

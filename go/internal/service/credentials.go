package service

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"slices"
)

// SameToken compares hashes, which have one length, so that the time says nothing about the token's.
func SameToken(got, want string) bool {
	gotHash, wantHash := sha256.Sum256([]byte(got)), sha256.Sum256([]byte(want))
	return subtle.ConstantTimeCompare(gotHash[:], wantHash[:]) == 1
}

// Credentials stands for the usual headers that hold a request's credentials, and for these others.
func Credentials(r *http.Request, others ...string) string {
	var values [][]string
	for _, name := range slices.Concat([]string{"Authorization", "X-Api-Key", "Api-Key"}, others) {
		values = append(values, r.Header.Values(name))
	}
	return fmt.Sprintf("%q", values)
}

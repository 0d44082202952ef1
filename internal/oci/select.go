package oci

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

func listOrNone(items []string) string {
	if len(items) == 0 {
		return "none"
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ", ")
}

// selectImages calls visit for each entry that selector picks; "" picks all.
// The label tells the entries apart, if there are several names.
func selectImages(names [][]string, selector string, visit func(i int, label string) error) error {
	var all []string
	var picked []int
	labels, distinct := make([]string, len(names)), map[string]bool{}
	for i := range names {
		names[i] = slices.DeleteFunc(names[i], func(n string) bool { return n == "" })
		all = append(all, names[i]...)
		if selector == "" || selector == "@"+strconv.Itoa(i) || slices.ContainsFunc(names[i], func(n string) bool { return sameName(n, selector) }) {
			picked = append(picked, i)
			if len(names[i]) > 0 {
				labels[i] = names[i][0]
			}
			distinct[labels[i]] = true
		}
	}
	if len(picked) == 0 {
		return fmt.Errorf("it holds no image named %q (it has: %s)", selector, listOrNone(all))
	}
	for _, i := range picked {
		if len(distinct) == 1 {
			labels[i] = ""
		}
		if err := visit(i, labels[i]); err != nil {
			return err
		}
	}
	return nil
}

func sameName(a, b string) bool {
	x, errX := name.ParseReference(a)
	y, errY := name.ParseReference(b)
	return a == b || errX == nil && errY == nil && x.Name() == y.Name()
}

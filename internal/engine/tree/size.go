package tree

// Compression estimates the stored bytes for each byte that the entries weigh, from from up to
// but not including to. It reads only indexes, and gives 1 if no leaf has such keys.
func (t *Tree) Compression(from, to string) (float64, error) {
	size, weight := 0, 0
	var walk func(n node, keys span) error
	walk = func(n node, keys span) error {
		if n.Index == nil {
			for _, r := range n.Runs {
				size, weight = size+r.Ref.Size, weight+r.Weight
			}
		}
		children, err := t.children(n)
		for i := 0; i < len(children) && err == nil; i++ {
			if part := boundsOf(children, i, keys); !part.empty() {
				err = walk(children[i], part)
			}
		}
		return err
	}
	if err := walk(t.top, span{From: from, To: to}); err != nil || size <= 0 || size >= weight {
		return 1, err
	}
	return float64(size) / float64(weight), nil
}

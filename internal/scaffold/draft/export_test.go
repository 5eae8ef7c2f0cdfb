package draft

var (
	ReadCheckout = readCheckout
	DistIsInUse  = distIsInUse
)

func (d *Draft) AddSpare(c *Component) { d.spare = append(d.spare, c) }

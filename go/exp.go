package piicrf

import "math"

const expSteps = 16

// expTable holds the exponential of each multiple of 1/expSteps within ±safeLog.
var expTable = func() (table [2*safeLog*expSteps + 1]float64) {
	for at := range table {
		table[at] = math.Exp(float64(at)/expSteps - safeLog)
	}
	return table
}()

// quickExp is math.Exp to 11 digits, for x within ±safeLog. math.Exp would take a third of forward-backward's time.
func quickExp(x float64) float64 {
	at := int(x*expSteps + (safeLog*expSteps + 0.5))
	r := x - (float64(at)/expSteps - safeLog)
	return expTable[at] * (1 + r + r*r*(1.0/2+r*(1.0/6+r*(1.0/24+r*(1.0/120)))))
}

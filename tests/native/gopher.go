// A known Go stack: main.main > main.outer > main.spin.
package main

var sink int

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		sink += i
	}
}

//go:noinline
func outer() {
	spin()
	sink++
}

func main() {
	println("ready")
	for {
		outer()
	}
}

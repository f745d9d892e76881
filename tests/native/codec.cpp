// A library with a known C++ stack: run > codec::grind > (stir) > codec::Box<int>::churn.
namespace codec
{
template <typename T> struct Box {
	volatile T value;

	__attribute__((noinline)) void churn(int rounds)
	{
		for (int i = 0; i < rounds; i++)
			value = value + i;
	}

	__attribute__((always_inline)) void stir()
	{
		churn(1000000);
		value = 0;
	}
};

__attribute__((noinline)) void grind(const char *text)
{
	Box<int> box{ text[0] };

	box.stir();
}
} // namespace codec

extern "C" void run()
{
	codec::grind("x");
	asm volatile("");
}

// Spends its time in functions whose names are alike, or long.
#define APART __attribute__((noinline))
#define SPIN(factor)                                                                               \
    for (long i = 0; i < 40000000; i++)                                                            \
    (sink = sink * (factor) + 1)

void run_other();

static volatile unsigned long sink;

APART static void step()
{
    SPIN(3); // The hot line.
}

APART void parse(int)
{
    SPIN(5);
}

APART void parse(const char *)
{
    SPIN(7);
}

APART void read_all()
{
    SPIN(9);
}

APART void read()
{
    SPIN(11);
}

namespace implementation_details_of_the_storage_engine
{
template <typename Key, typename Value> struct ConcurrentOrderedDictionary {
    APART static void rebalance()
    {
        SPIN(13);
        SPIN(15);
    }
};
} // namespace implementation_details_of_the_storage_engine

int main(int argc, char **argv)
{
    using namespace implementation_details_of_the_storage_engine;
    step();
    run_other();
    parse(argc);
    parse(argv[0]);
    read_all();
    read();
    ConcurrentOrderedDictionary<unsigned long long, const char *>::rebalance();
}

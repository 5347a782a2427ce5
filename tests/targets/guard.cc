/* A std::lock_guard in an inlined member function, on a mutex that nothing initialises. */
#include <memory>
#include <mutex>

#include "mutscope.h"
#include "targets/target.h"

namespace store
{
template <typename Key> class Table
{
      public:
	NAMED void insert(Key key)
	{
		std::lock_guard<std::mutex> guard(mutex);
		rehash(key);
	}

	[[gnu::always_inline]] void find()
	{
		std::lock_guard<std::mutex> guard(mutex);
		finds++;
	}

	pthread_t reader{};

      private:
	NAMED static void *read(void *table)
	{
		static_cast<Table *>(table)->find();
		return nullptr;
	}

	void rehash(Key)
	{
		reader = start_thread(read, this);
		await_waiter(mutex.native_handle());
	}

	std::mutex mutex;
	int finds = 0;
};
} // namespace store

int main()
{
	auto table = std::make_unique<store::Table<int>>();
	mutscope_pass_begin("insert");
	table->insert(1);
	mutscope_pass_end();
	return pthread_join(table->reader, nullptr);
}

// Opening a database of a million contexts fills 150 MB of fresh arrays, and in pages of 4 KB the faults take
// longer than the work. So large blocks ask for huge pages, which most systems give only on request.

#include <sys/mman.h>

#include <cstdlib>
#include <new>

void* operator new(std::size_t size) {
  constexpr std::size_t huge_page = 2 << 20;
  void* block = nullptr;
  if (size < huge_page) {
    block = std::malloc(size > 0 ? size : 1);
  } else if (posix_memalign(&block, huge_page, size) == 0) {
    madvise(block, size, MADV_HUGEPAGE);
  }
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }

void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

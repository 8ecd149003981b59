#include "fiber.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <new>

#include "sanitizers.hpp"

#ifdef __x86_64__
/// Pushes the registers that a call preserves, stores the stack pointer in `*from`, and returns on
/// the stack `to`.
extern "C" void sim_switch_stack(void** from, void* to);
asm(R"(
  .pushsection .text
  .globl sim_switch_stack
  .type sim_switch_stack, @function
sim_switch_stack:
  pushq %rbp; pushq %rbx; pushq %r12; pushq %r13; pushq %r14; pushq %r15
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  popq %r15; popq %r14; popq %r13; popq %r12; popq %rbx; popq %rbp
  popq %rcx
  jmpq *%rcx
  .size sim_switch_stack, . - sim_switch_stack
  .popsection
)");
#endif

namespace sim::detail {
namespace {

constexpr std::size_t stack_guard_bytes = std::size_t{64} << 10U;
constexpr std::size_t stack_mapping_bytes = std::size_t{576} << 10U;

thread_local fiber* entered_fiber = nullptr;

}  // namespace

fiber::fiber() {
  if (__tsan_get_current_fiber != nullptr) {
    tsan_state_ = __tsan_get_current_fiber();
  }
}

fiber::fiber(entry_point entry, void* data)
    : entry_{entry},
      data_{data},
      mapping_{mmap(nullptr, stack_mapping_bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)} {
  if (mapping_ == MAP_FAILED) {
    throw std::bad_alloc{};
  }
  mprotect(mapping_, stack_guard_bytes, PROT_NONE);
  std::byte* bottom = static_cast<std::byte*>(mapping_) + stack_guard_bytes;
  stack_ = bottom;
  stack_bytes_ = stack_mapping_bytes - stack_guard_bytes;
#ifdef __x86_64__
  // Stacks start at different offsets, so that their tops do not share cache sets.
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(bottom) / stack_mapping_bytes % 64;
  // From the top: a null return address for `start`, `start` itself, and six zeroed registers.
  auto* top = reinterpret_cast<void**>(bottom + stack_bytes_ - offset * 576);
  top[-2] = reinterpret_cast<void*>(&start);
  stack_pointer_ = top - 8;
#else
  getcontext(&context_);
  context_.uc_stack.ss_sp = bottom;
  context_.uc_stack.ss_size = stack_bytes_;
  makecontext(&context_, &start, 0);
#endif
  if (__tsan_create_fiber != nullptr) {
    tsan_state_ = __tsan_create_fiber(0);
  }
}

fiber::~fiber() {
  if (mapping_ == nullptr) {
    return;
  }
  if (tsan_state_ != nullptr) {
    __tsan_destroy_fiber(tsan_state_);
  }
  unpoison(stack_, stack_bytes_);
  munmap(mapping_, stack_mapping_bytes);
}

void fiber::switch_to(fiber& next) {
  next.previous_ = this;
  entered_fiber = &next;
  if (__sanitizer_start_switch_fiber != nullptr) {
    __sanitizer_start_switch_fiber(&asan_state_, next.stack_, next.stack_bytes_);
  }
  if (tsan_state_ != nullptr) {
    __tsan_switch_to_fiber(next.tsan_state_, 0);
  }
#ifdef __x86_64__
  sim_switch_stack(&stack_pointer_, next.stack_pointer_);
#else
  swapcontext(&context_, &next.context_);
#endif
  finish_switch();
}

// This is also how the bounds of a thread's own stack become known.
void fiber::finish_switch() {
  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(asan_state_, &previous_->stack_, &previous_->stack_bytes_);
  }
}

void fiber::start() {
  fiber& self = *entered_fiber;
  self.finish_switch();
  self.entry_(self.data_);
  __builtin_trap();
}

}  // namespace sim::detail

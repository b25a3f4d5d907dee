#include "vmm/vcpu_threads.h"

#include <pthread.h>

#include <csignal>

namespace hutch::vmm {
namespace {

// The signal only has to interrupt KVM_RUN, so a program that has its own handler keeps it.
void install_kick_handler() {
  struct sigaction action{};
  ::sigaction(SIGRTMIN, nullptr, &action);
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
    return;
  }
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  check(::sigaction(SIGRTMIN, &action, nullptr), "handle SIGRTMIN");
}

// The process's other signals are for its other threads.
void accept_only_kicks() {
  sigset_t blocked;
  ::sigfillset(&blocked);
  ::sigdelset(&blocked, SIGRTMIN);
  ::pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
}

}  // namespace

VcpuThreads::VcpuThreads(std::span<Vcpu> vcpus, Bus& bus, HaltHandler on_halt)
    : vcpus_(vcpus), bus_(bus), on_halt_(std::move(on_halt)) {
  install_kick_handler();
  try {
    for (Vcpu& vcpu : vcpus_) {
      threads_.emplace_back([this, &vcpu] { work(vcpu); });
    }
  } catch (...) {
    stop(Command::kEnd);
    throw;
  }
}

VcpuThreads::~VcpuThreads() {
  stop(Command::kEnd);
}

void VcpuThreads::freeze() {
  stop(Command::kFreeze);
}

void VcpuThreads::thaw() {
  {
    const std::lock_guard lock(mutex_);
    for (Vcpu& vcpu : vcpus_) {
      vcpu.cancel_exit();
    }
    command_ = Command::kRun;
  }
  changed_.notify_all();
}

void VcpuThreads::stop(Command command) {
  std::unique_lock lock(mutex_);
  command_ = command;
  for (size_t index = 0; index < threads_.size(); ++index) {
    vcpus_[index].request_exit();
    ::pthread_kill(threads_[index].native_handle(), SIGRTMIN);
  }
  changed_.notify_all();
  changed_.wait(lock, [this] { return running_ == 0; });
}

void VcpuThreads::work(Vcpu& vcpu) {
  ::pthread_setname_np(::pthread_self(), "vcpu");
  accept_only_kicks();
  bool can_run = true;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(
        lock, [&] { return command_ == Command::kEnd || (command_ == Command::kRun && can_run); });
    if (command_ == Command::kEnd) {
      return;
    }
    ++running_;
    lock.unlock();
    can_run = run(vcpu);
    lock.lock();
    --running_;
    changed_.notify_all();
  }
}

bool VcpuThreads::run(Vcpu& vcpu) {
  try {
    if (vcpu.run(bus_) == Vcpu::Exit::kRequested) {
      return true;
    }
    on_halt_("the guest rebooted");
  } catch (const std::exception& error) {
    on_halt_(error.what());
  }
  return false;
}

}  // namespace hutch::vmm

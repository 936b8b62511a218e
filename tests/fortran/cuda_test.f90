!> The field sections on memory and a stream that the program gets from the CUDA runtime itself.
!> Usage: fortran_cuda_test TABLE
program cuda_test
  use, intrinsic :: iso_c_binding
  use checks
  use field_sections
  use ndcopy
  implicit none

  interface
    integer(c_int) function cuda_malloc(address, bytes) bind(c, name="cudaMalloc")
      import
      type(c_ptr), intent(out) :: address
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function cuda_memcpy(dst, src, bytes, direction) bind(c, name="cudaMemcpy")
      import
      type(c_ptr), value :: dst, src
      integer(c_size_t), value :: bytes
      integer(c_int), value :: direction
    end function

    integer(c_int) function cuda_synchronize() bind(c, name="cudaDeviceSynchronize")
      import
    end function

    integer(c_int) function cuda_stream_create(stream, flags) &
      bind(c, name="cudaStreamCreateWithFlags")
      import
      integer(c_intptr_t), intent(out) :: stream
      integer(c_int), value :: flags
    end function

    integer(c_int) function cuda_stream_destroy(stream) bind(c, name="cudaStreamDestroy")
      import
      integer(c_intptr_t), value :: stream
    end function
  end interface

  integer(c_int), parameter :: non_blocking = 1, any_direction = 4
  type(ndcopy_device) :: device
  type(ndcopy_stream) :: stream
  type(c_ptr) :: memory
  integer(c_intptr_t) :: native

  call open_or_skip(device, "cuda")
  call check(cuda_malloc(memory, device_bytes) == 0, "cudaMalloc")
  call check(cuda_stream_create(native, non_blocking) == 0, "cudaStreamCreateWithFlags")
  call ndcopy_stream_borrow(stream, device, native)
  call check(transfer(ndcopy_stream_native(stream), native) == native, "the native stream")
  call check_field_sections(argument(1), memory, stream, move)
  call ndcopy_stream_destroy(stream)
  call check(cuda_stream_destroy(native) == 0, "the stream is still the program's")
  print "(2a)", "Passed on ", ndcopy_device_name(device)

contains

  subroutine move(dst, src, bytes)
    type(c_ptr), intent(in) :: dst, src
    integer(c_size_t), intent(in) :: bytes
    call check(cuda_memcpy(dst, src, bytes, any_direction) == 0, "cudaMemcpy")
    call check(cuda_synchronize() == 0, "cudaDeviceSynchronize")
  end subroutine

end program

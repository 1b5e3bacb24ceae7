//! Handing nodes of llama.cpp's graph to the kernel, as custom operations.

use super::kernel::{BLOCK, Format, Kernel, ROWS, SHORT_BATCH};
use llama_cpp_sys_2::{self as sys, ggml_tensor};
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::slice::from_raw_parts;
use std::sync::LazyLock;

/// ggml's `GGML_N_TASKS_MAX`.
const ALL_THREADS: c_int = -1;

/// llama.cpp's `cb_eval`, which sees each node before the graph runs. Products for more than
/// `MAX_TOKENS` are left as they are.
///
/// # Safety
///
/// The CPU must support the kernel, and the weights must be in memory as they are in the file.
pub unsafe extern "C" fn take_over<const MAX_TOKENS: usize>(
    node: *mut ggml_tensor,
    _: bool,
    _: *mut c_void,
) -> bool {
    static PARAMETERS: LazyLock<[i32; 16]> = LazyLock::new(custom_parameters);
    // SAFETY: llama.cpp passes a node of its graph, which no thread is computing yet.
    let node = unsafe { &mut *node };
    // A product with parameters asks for some special treatment.
    if node.op == sys::GGML_OP_MUL_MAT && node.op_params == [0; 16] {
        // SAFETY: a product has two sources.
        let (weights, input) = unsafe { (&*node.src[0], &*node.src[1]) };
        if suits_kernel(weights, input) && input.ne[1] as usize <= MAX_TOKENS {
            node.op = sys::GGML_OP_CUSTOM;
            node.op_params = *PARAMETERS;
        }
    }
    // The node's result is not wanted, so the graph runs in one piece.
    false
}

fn format_of(weights: &ggml_tensor) -> Option<Format> {
    match weights.type_ {
        sys::GGML_TYPE_Q4_K => Some(Format::Q4K),
        sys::GGML_TYPE_Q6_K => Some(Format::Q6K),
        _ => None,
    }
}

fn suits_kernel(weights: &ggml_tensor, input: &ggml_tensor) -> bool {
    // SAFETY: it only reads the tensor's shape.
    let is_matrix = |tensor: &ggml_tensor| unsafe {
        sys::ggml_is_matrix(tensor) && sys::ggml_is_contiguous(tensor)
    };
    format_of(weights).is_some()
        && input.type_ == sys::GGML_TYPE_F32
        && is_matrix(weights)
        && is_matrix(input)
        && (weights.ne[1] as usize).is_multiple_of(ROWS)
}

/// The parameters of a node that runs [`compute`] on all threads. Their layout is ggml's secret, so
/// they are copied from a node that it has made.
fn custom_parameters() -> [i32; 16] {
    // SAFETY: the context has room for one tensor without data, which is read before it is freed.
    unsafe {
        let mem_size = sys::ggml_tensor_overhead();
        let context = sys::ggml_init(sys::ggml_init_params {
            mem_size,
            mem_buffer: null_mut(),
            no_alloc: true,
        });
        let (kind, tasks) = (sys::GGML_TYPE_F32, ALL_THREADS);
        let none = null_mut();
        let node = sys::ggml_custom_4d(
            context,
            kind,
            1,
            1,
            1,
            1,
            none,
            0,
            Some(compute),
            tasks,
            null_mut(),
        );
        let parameters = (*node).op_params;
        sys::ggml_free(context);
        parameters
    }
}

/// The custom operation, as ggml calls it on each thread.
unsafe extern "C" fn compute(
    node: *mut ggml_tensor,
    thread: c_int,
    threads: c_int,
    _: *mut c_void,
) {
    if let Some(kernel) = Kernel::for_this_cpu() {
        // SAFETY: ggml runs a node that was taken over once its sources are computed.
        unsafe { compute_share(kernel, &*node, thread, threads) }
    }
}

/// One thread's share of the rows of a product that [`suits_kernel`].
///
/// # Safety
///
/// The node must have been taken over, and its sources computed.
pub unsafe fn compute_share(kernel: Kernel, node: &ggml_tensor, thread: c_int, threads: c_int) {
    // SAFETY: the node's two sources stay as they are while the graph runs.
    let (weights, input) = unsafe { (&*node.src[0], &*node.src[1]) };
    let Some(format) = format_of(weights) else { return };
    let blocks = weights.ne[0] as usize / BLOCK;
    let (rows, tokens) = (weights.ne[1] as usize, input.ne[1] as usize);
    let first_row = |thread: c_int| rows / ROWS * thread as usize / threads as usize * ROWS;
    let (start, end) = (first_row(thread), first_row(thread + 1));
    let row_bytes = blocks * format.block_bytes();
    // SAFETY: both are contiguous matrices of these sizes.
    let (weights, input) = unsafe {
        let weights = from_raw_parts(weights.data.cast::<u8>(), rows * row_bytes);
        (weights, from_raw_parts(input.data.cast::<[f32; BLOCK]>(), tokens * blocks))
    };
    let share = &weights[start * row_bytes..end * row_bytes];
    for (batch, input) in input.chunks(SHORT_BATCH * blocks).enumerate() {
        let mut put = |token: usize, row: usize, product: f32| {
            let place = (batch * SHORT_BATCH + token) * rows + start + row;
            // SAFETY: the node has a value for each token and row, and these rows are this thread's.
            unsafe { node.data.cast::<f32>().add(place).write(product) }
        };
        // Threads cannot wait for each other here, so each quantises all of the input.
        kernel.multiply(format, share, input, blocks, &mut put);
    }
}

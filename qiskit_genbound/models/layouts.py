"""Where a transpiled circuit holds the qubits of the circuit that its author wrote."""

from qiskit import QuantumCircuit
from qiskit.circuit import Barrier, Delay, Measure

from qiskit_genbound.errors import GenboundError


def logical_qubits(circuit: QuantumCircuit) -> list[int] | None:
    """For each of the author's qubits, its place at the end. None if the circuit does not say."""
    layout = circuit.layout
    if layout is None:
        return list(range(circuit.num_qubits))
    if layout._input_qubit_count is not None:
        return layout.final_index_layout()
    # OpenQASM keeps the physical numbers, $0, $1, ..., and loses the layout.
    measured = _measured_into(circuit)
    if measured:
        return [measured[bit] for bit in sorted(measured)]
    gates = (item for item in circuit.data if not isinstance(item.operation, Barrier | Delay))
    active = {circuit.find_bit(qubit).index for item in gates for qubit in item.qubits}
    return list(active) if len(active) == 1 else None


def sampled_qubits(circuit: QuantumCircuit) -> list[int]:
    """The qubit behind each bit of an outcome: the circuit's own measurements, if it has any."""
    measured, everything = _measured_into(circuit), list(range(circuit.num_qubits))
    if sorted(measured) != list(range(len(measured))):
        raise GenboundError("the network's measurements must fill its classical bits from 0 up")
    read = [measured[bit] for bit in sorted(measured)]
    # Measuring every physical qubit in order after transpiling picks none of them out.
    return read if read and read != everything else logical_qubits(circuit) or everything


def _measured_into(circuit: QuantumCircuit) -> dict[int, int]:
    return {
        circuit.find_bit(item.clbits[0]).index: circuit.find_bit(item.qubits[0]).index
        for item in circuit.data
        if isinstance(item.operation, Measure)
    }

struct Vertex { float value : VALUE; };

[maxvertexcount(5)]
void main(point Vertex given[1], uint primitive : SV_PrimitiveID, inout LineStream<Vertex> lines) {
    for (uint i = 0; i < 5; ++i) {
        Vertex vertex = { given[0].value + i + 100 * primitive };
        lines.Append(vertex);
        if (i == 2) lines.RestartStrip();
    }
}

float main(float alpha : ALPHA) : SV_Target {
    clip(alpha - 0.5);
    return saturate(alpha);
}

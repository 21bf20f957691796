name: distances
version: "0.2.0"
purpose: Distances in a flat or curved universe, with w0-wa or your own dark energy
interface: sniagp_distances.py
attribution: [The sniagp developers]
rules: BSD 2-clause licence
cite: []
assumptions:
    - FLRW with matter, curvature and w(a) = w + wa (1 - a), or a model of your own
    - No radiation by default. With it, T_CMB = 2.7255 K, N_eff = 3.044, one massive neutrino and standard recombination
explanation: >
    Integrates c / H by Simpson's rule, or for a model of your own by polynomials that are refined until they
    converge, and writes the distances section as the standard library does.

params:
    zmax:
        meaning: The last redshift of the grid, at most 10
        type: real
        default: 3.0
    nz:
        meaning: Points in the grid, evenly spaced in ln(1 + z). More are added near a model's fixed steps and kinks
        type: int
        default: 120
    radiation:
        meaning: Add photons and neutrinos, and compute the sound horizon and the acoustic angle
        type: bool
        default: false
    dark_energy:
        meaning: A model's Python file, which is run as code, or the name of a shipped one. It replaces w and wa
        type: str
        default: none

inputs:
    dark_energy:
        <name>:
            meaning: With a model - each of its parameters. One that the values file lacks is sampled under the model's priors
            type: real
            default:
    cosmological_parameters:
        hubble:
            meaning: H0 in km/s/Mpc. Give this or h0; if both, they must agree
            type: real
            default:
        h0:
            meaning: H0 / 100
            type: real
            default:
        omega_m:
            meaning: Matter density, with the massive neutrino
            type: real
            default:
        omega_k:
            meaning: Curvature density
            type: real
            default: 0.0
        w:
            meaning: Dark energy's equation of state today
            type: real
            default: -1.0
        wa:
            meaning: Its change with the scale factor
            type: real
            default: 0.0
        ombh2:
            meaning: With radiation - baryon density times h^2. Give this or omega_b
            type: real
            default:
        omega_b:
            meaning: With radiation - baryon density
            type: real
            default:
        mnu:
            meaning: With radiation - the massive neutrino's mass, eV
            type: real
            default: 0.06

outputs:
    distances:
        z:
            meaning: Redshift, from 0
            type: real 1d
        a:
            meaning: Scale factor
            type: real 1d
        d_a:
            meaning: Angular diameter distance, Mpc
            type: real 1d
        d_m:
            meaning: Transverse comoving distance, Mpc
            type: real 1d
        d_l:
            meaning: Luminosity distance, Mpc
            type: real 1d
        d_c:
            meaning: Line-of-sight comoving distance, Mpc
            type: real 1d
        d_v:
            meaning: Volume-averaged distance, Mpc
            type: real 1d
        h:
            meaning: H / c, 1/Mpc
            type: real 1d
        mu:
            meaning: Distance modulus; -inf at z = 0
            type: real 1d
        unphysical:
            meaning: Written only if H stops being real and positive. It is 0 up to that redshift, and grows beyond it
            type: real 1d
        sniagp_curve:
            meaning: Only for a model with a step or another narrow feature - D_C as polynomials, for sniagp's own likelihoods
            type: real 1d
        rs_zdrag:
            meaning: With radiation - the sound horizon at the drag epoch, Mpc
            type: real
        zdrag:
            meaning: With radiation - the redshift of the drag epoch
            type: real
        zstar:
            meaning: With radiation - the redshift of last scattering
            type: real
        thetastar:
            meaning: With radiation - 100 times the angle of the sound horizon at zstar
            type: real
        cmbshift:
            meaning: With radiation - sqrt(omega_m) H0 D_M(zstar) / c
            type: real
    cosmological_parameters:
        ombh2:
            meaning: With radiation - baryon density times h^2, if it was not given
            type: real
        omch2:
            meaning: With radiation - cold dark matter density times h^2, if it was not given
            type: real
        ommh2:
            meaning: With radiation - matter density times h^2, if it was not given
            type: real
        hubble:
            meaning: H0 in km/s/Mpc, if it was not given
            type: real
        h0:
            meaning: H0 / 100, if it was not given
            type: real
